-- @table
-- One row per policy and window with rounds. quarter is 1 in the last quarter of the policy's
-- own windows and 2 in the one before; recent marks the last quarter of the log's windows.
WITH ranked AS (
    SELECT
        policy_id, window_id,
        row_number() OVER (PARTITION BY policy_id ORDER BY window_id DESC) - 1 AS from_end,
        count(*) OVER (PARTITION BY policy_id) // 4 AS quarter_length,
        dense_rank() OVER (ORDER BY window_id DESC) <= ceil(count(DISTINCT window_id) OVER () / 4)
            AS recent
    FROM (SELECT DISTINCT policy_id, window_id FROM {{ ref("segment_windows") }})
)
SELECT
    policy_id, window_id, recent,
    CASE WHEN from_end < quarter_length THEN 1 WHEN from_end < 2 * quarter_length THEN 2 END AS quarter
FROM ranked
