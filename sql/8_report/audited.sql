-- One row per audited policy: what its rounds were sliced by, and whether any slice failed.
SELECT
    policy,
    list(DISTINCT dimension ORDER BY dimension) FILTER (feature IS NULL) AS dimensions,
    list(DISTINCT feature ORDER BY feature) FILTER (feature IS NOT NULL) AS features,
    bool_or(verdict = 'wrong') AS failed
FROM {{ ref("propensity_audit") }}
GROUP BY policy
