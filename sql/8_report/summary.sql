{% macro status(mismatched, undetermined) -%}
    CASE
        WHEN {{ mismatched }} > 0 THEN 'mismatched'
        WHEN {{ undetermined }} > 0 THEN 'undetermined'
        WHEN {{ undetermined }} = 0 THEN 'matched'
    END
{%- endmacro %}
-- One row per policy and segment, with all that its figures must be read with.
SELECT
    policy, segment, policies.comparator, policies.rounds, regret, avg_regret,
    pooled_avg_regret, coverage, trend, noise_floor, identified,
    {{ status("mismatched", "undetermined") }} AS policy_mix_status,
    {{ status("mismatched_segments", "undetermined_segments") }} AS segment_mix_status,
    coalesce(policies.flagged OR flagged_segments, false) AS flagged,
    reward_low, reward_high,
    CASE WHEN warnings IS NULL THEN 'passed' ELSE 'warned' END AS gate,
    warnings, run_id
FROM ({% include "report/segment_standings.sql" %}) AS policies
CROSS JOIN {{ ref("run") }}
CROSS JOIN (
    SELECT string_agg(name, ' ' ORDER BY name) AS warnings FROM {{ ref("checks") }} WHERE status = 'warned'
)
ORDER BY policy, segment
