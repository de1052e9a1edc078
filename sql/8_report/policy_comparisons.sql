-- Policies against each other: over the whole log, and in the latest windows.
FROM {{ ref("comparisons") }}
WHERE dimension IN ('policy', 'policy_recent') AND segment IS NULL
ORDER BY a, b
