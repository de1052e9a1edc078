{% macro status(verdicts) -%}
    CASE
        WHEN {{ verdicts }}.mismatched > 0 THEN 'mismatched'
        WHEN {{ verdicts }}.undetermined > 0 THEN 'undetermined'
        WHEN {{ verdicts }}.rivals > 0 THEN 'matched'
    END
{%- endmacro %}
-- One row per policy and segment, with all that its figures must be read with.
SELECT
    policy, segment, policies.comparator, policies.rounds, regret, avg_regret,
    pooled_avg_regret, coverage, trend, noise_floor, identified,
    {{ status("policies") }} AS policy_mix_status,
    {{ status("segments") }} AS segment_mix_status,
    coalesce(policies.flagged OR segments.flagged, false) AS flagged,
    reward_low, reward_high,
    CASE WHEN warnings IS NULL THEN 'passed' ELSE 'warned' END AS gate,
    warnings, run_id
FROM ({% include "report/segment_standings.sql" %}) AS policies
LEFT JOIN ({% include "report/segment_verdicts.sql" %}) AS segments USING (policy, segment)
CROSS JOIN {{ ref("run") }}
CROSS JOIN (
    SELECT string_agg(name, ' ' ORDER BY name) AS warnings FROM {{ ref("checks") }} WHERE status = 'warned'
)
ORDER BY policy, segment
