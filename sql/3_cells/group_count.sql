-- Spellings are counted, since numbering comes after the limits are checked.
SELECT
    count(DISTINCT policy_0) AS policies,
    count(DISTINCT ({{ log.keys.segment | join(", ") }})) AS segments
FROM {{ ref("cell_groups") }}
