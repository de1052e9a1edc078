-- Columns of a wide μ table that nobody played and that raise μ*, as a stray column would.
SELECT DISTINCT action
FROM work.means
JOIN pairs USING (pair_id)
WHERE gap = 0
    AND action IN (SELECT action FROM oracle_entries WHERE from_heading)
    AND action NOT IN (SELECT action FROM logged_pairs WHERE action IS NOT NULL)
    AND EXISTS (FROM logged_pairs)
ORDER BY action
