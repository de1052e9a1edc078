-- Columns of a wide μ table that nobody played and that raise μ*, as a stray column would.
SELECT DISTINCT action
FROM {{ ref("means") }}
JOIN {{ ref("pairs") }} USING (pair_id)
WHERE gap = 0
    AND action IN (SELECT action FROM {{ ref("oracle_entries") }} WHERE from_heading)
    AND action NOT IN (SELECT action FROM {{ ref("logged_pairs") }} WHERE action IS NOT NULL)
    AND EXISTS (FROM {{ ref("logged_pairs") }})
ORDER BY action
