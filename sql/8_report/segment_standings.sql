-- One row per policy and segment, with the verdicts on its mix: against the other policies' there,
-- and against the policy's other segments.
WITH among_policies AS (
    SELECT
        policy, segment,
        count(*) AS rivals,
        count(*) FILTER (mix_status = 'mismatched') AS mismatched,
        count(*) FILTER (mix_status = 'undetermined') AS undetermined,
        count(*) FILTER (different_mu) AS different_mu,
        bool_or(flagged) AS flagged
    FROM (
        SELECT unnest([a, b]) AS policy, segment, mix_status, different_mu, flagged
        FROM {{ ref("comparisons") }}
        WHERE dimension = 'policy' AND segment IS NOT NULL
    )
    GROUP BY ALL
),
among_segments AS (
    SELECT
        policy, segment,
        count(*) FILTER (mix_status = 'mismatched') AS mismatched_segments,
        count(*) FILTER (mix_status = 'undetermined') AS undetermined_segments,
        bool_or(flagged) AS flagged_segments
    FROM (
        SELECT policy, unnest([a, b]) AS segment, mix_status, flagged
        FROM {{ ref("comparisons") }}
        WHERE dimension = 'segment'
    )
    GROUP BY ALL
),
pooled AS (
    SELECT policy, segment, avg_regret AS pooled_avg_regret, coverage
    FROM {{ ref("regret_by_segment_mix") }}
    WHERE mix = 'pooled'
)
FROM {{ ref("regret_by_segment") }}
JOIN pooled USING (policy, segment)
LEFT JOIN among_policies USING (policy, segment)
LEFT JOIN among_segments USING (policy, segment)
