-- One row per set of labels in one column that differ only in capitals, and per column that has \N.
WITH labels AS (
    SELECT DISTINCT 'context' AS role, parts FROM {{ ref("logged_pairs") }}
    UNION
    SELECT DISTINCT 'action', [action] FROM {{ ref("logged_pairs") }}
    UNION
    SELECT 'policy', [policy] FROM {{ ref("group_keys") }}
    UNION
    SELECT 'segment', parts FROM {{ ref("group_keys") }}
),
spelled AS (
    SELECT DISTINCT role, generate_subscripts(parts, 1) AS place, unnest(parts) AS label FROM labels
)
SELECT role, list(label ORDER BY label) AS spellings, bool_or(label = '\N') AS is_null
FROM spelled
WHERE label IS NOT NULL
GROUP BY role, place, lower(label)
HAVING count(*) > 1 OR is_null
ORDER BY role, place, spellings
