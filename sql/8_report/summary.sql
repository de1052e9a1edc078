{% macro status(side) -%}
    CASE
        WHEN {{ side }}.mismatched > 0 THEN 'mismatched'
        WHEN {{ side }}.undetermined > 0 THEN 'undetermined'
        WHEN {{ side }}.rivals > 0 THEN 'matched'
    END
{%- endmacro %}
{% macro flagged(side) -%}
    coalesce({{ side }}.mismatched + {{ side }}.undetermined + {{ side }}.different_mu > 0, false)
{%- endmacro %}
-- One row per policy and segment, with all that its figures must be read with.
SELECT
    policy, segment, policies.comparator, policies.rounds, regret, avg_regret,
    pooled_avg_regret, coverage, trend, noise_floor, identified,
    {{ status("policies") }} AS policy_mix_status,
    {{ status("segments") }} AS segment_mix_status,
    {{ flagged("policies") }} OR {{ flagged("segments") }} AS flagged,
    reward_low, reward_high,
    CASE WHEN warnings IS NULL THEN 'passed' ELSE 'warned' END AS gate,
    warnings, run_id
FROM ({% with by_segment = true %}{% include "report/standings.sql" %}{% endwith %}) AS policies
LEFT JOIN ({% include "report/segment_verdicts.sql" %}) AS segments USING (policy, segment)
CROSS JOIN main.run
CROSS JOIN (
    SELECT string_agg(name, ' ' ORDER BY name) AS warnings FROM main.checks WHERE status = 'warned'
)
ORDER BY policy, segment
