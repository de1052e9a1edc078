-- For each fault, the part of the log that it ruins most: a window, a policy, or the rows
-- of a batch of files, whose times may be what is missing.
WITH parts AS (
    SELECT window_id, policy_id, batch, fault, sum(rounds) AS rounds
    FROM row_counts
    GROUP BY GROUPING SETS ((window_id, fault), (policy_id, fault), (batch, fault))
    HAVING coalesce(window_id, policy_id, batch) IS NOT NULL
),
totals AS (
    SELECT
        *,
        (sum(rounds) OVER part)::BIGINT AS rows,
        (sum(rounds) FILTER (fault > 0) OVER part)::BIGINT AS rejected
    FROM parts
    WINDOW part AS (PARTITION BY window_id, policy_id, batch)
)
SELECT fault, window_start, policy, batch, rejected, rows
FROM totals
LEFT JOIN (SELECT DISTINCT window_id, window_start FROM work.slices) USING (window_id)
LEFT JOIN work.policies USING (policy_id)
WHERE fault > 0 AND rejected >= {{ fewest }} AND (batch IS NULL OR batch IN (
    SELECT batch FROM row_counts WHERE window_id IS NULL
))
QUALIFY row_number() OVER (
    PARTITION BY fault ORDER BY rejected / rows DESC, window_id, policy_id, batch
) = 1
