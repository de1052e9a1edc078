-- The suggested rules, each with its ranking and its part of every measured policy's gain.
-- Those that win most for the chosen policy come first.
WITH rules AS (
    SELECT position, context, rule, list(action ORDER BY rank) AS ranking
    FROM {{ ref("suggested_policy") }}
    GROUP BY ALL
),
parts AS (
    SELECT
        context, map(list(policy), list(part)) AS parts,
        max(gain) FILTER (policy = {{ policy | literal }}) AS own_gain
    FROM {{ ref("headroom_by_rule") }} AS part
    GROUP BY context
)
SELECT context, rule, ranking, coalesce(parts, map()) AS parts, count(*) OVER () AS total,
    sum(len(ranking)) OVER ()::BIGINT AS total_ranks
FROM rules
LEFT JOIN parts USING (context)
ORDER BY own_gain DESC NULLS LAST, position
LIMIT {{ most }}
