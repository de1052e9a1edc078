-- @table
-- One row per reference mix and context. Each mix's weights add up to 1.
WITH weights AS (
    SELECT 'pooled' AS mix, context, fsum(weight) AS weight FROM {{ ref("segment_contexts") }} GROUP BY ALL
    UNION ALL
    SELECT DISTINCT 'uniform', context, 1 FROM {{ ref("segment_contexts") }}
    UNION ALL
    SELECT mix, context, weight FROM {{ ref("mix_entries") }}
)
SELECT mix, context, weight / fsum(weight) OVER (PARTITION BY mix) AS weight FROM weights
