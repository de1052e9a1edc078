-- The contexts, or segments, whose share of rounds differs most between the chosen policies.
WITH shares AS (
    SELECT policy, {{ part }} AS label, weight / fsum(weight) OVER (PARTITION BY policy) AS share
    FROM {{ ref("regret_by_" ~ part) }}
    WHERE policy IN {{ policies | literal }}
)
SELECT label, map(list(policy), list(share)) AS shares
FROM shares
GROUP BY label
ORDER BY
    max(share) - CASE WHEN count(*) = {{ policies | length }} THEN min(share) ELSE 0 END DESC,
    max(share) DESC,
    label
LIMIT {{ most }}
