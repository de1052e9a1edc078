{% set keys = "policy, segment" if by_segment else "policy" %}
-- One row per policy, or per policy and segment, with the verdicts on its mix against its rivals'.
WITH sides AS (
    SELECT unnest([a, b]) AS policy, unnest([b, a]) AS rival, segment, mix_status, different_mu
    FROM main.comparisons
    WHERE dimension = 'policy' AND segment IS {{ "NOT " if by_segment }}NULL
),
verdicts AS (
    SELECT
        {{ keys }},
        count(*) AS rivals,
        count(*) FILTER (mix_status = 'mismatched') AS mismatched,
        count(*) FILTER (mix_status = 'undetermined') AS undetermined,
        count(*) FILTER (different_mu) AS different_mu,
        min(rival) FILTER (mix_status = 'mismatched') AS mismatched_with
    FROM sides
    GROUP BY ALL
),
pooled AS (
    SELECT {{ keys }}, avg_regret AS pooled_avg_regret, coverage
    FROM {{ "regret_by_segment_mix" if by_segment else "regret_by_mix" }}
    WHERE mix = 'pooled'
),
moves AS (
    SELECT {{ keys }}, mix_status AS trend_mix, adjusted_diff AS trend_diff
    FROM trends
    WHERE segment IS {{ "NOT " if by_segment }}NULL
)
SELECT *
FROM {{ "regret_by_segment" if by_segment else "regret_by_policy" }}
JOIN pooled USING ({{ keys }})
LEFT JOIN moves USING ({{ keys }})
LEFT JOIN verdicts USING ({{ keys }})
