-- @table
-- One row per policy and window with rounds. quarter is 4 in the last quarter of the policy's own
-- windows and 3 in the one before. recent marks the last quarter of the log's windows, and period is
-- the first window of a recent period. Each is NULL elsewhere.
WITH ranked AS (
    SELECT
        policy_id, window_id,
        row_number() OVER (PARTITION BY policy_id ORDER BY window_id DESC) - 1 AS from_end,
        count(*) OVER (PARTITION BY policy_id) // 4 AS quarter_length,
        dense_rank() OVER (ORDER BY window_id DESC) AS from_last
    FROM (SELECT DISTINCT policy_id, window_id FROM {{ ref("segment_windows") }})
)
SELECT
    policy_id, window_id,
    CASE WHEN from_last <= ceil(max(from_last) OVER () / 4) THEN 1 END AS recent,
    CASE WHEN from_end < quarter_length THEN 4 WHEN from_end < 2 * quarter_length THEN 3 END AS quarter,
    first_window AS period
FROM ranked
LEFT JOIN {{ ref("recent_periods") }} ON window_id BETWEEN first_window AND last_window
