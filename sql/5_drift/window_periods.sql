-- @table
-- One row per window, with the stationary period that it belongs to.
SELECT
    window_id, window_start,
    (1 + count(changed.window_id) OVER (ORDER BY window_id))::INTEGER AS period
FROM (SELECT DISTINCT window_id, window_start FROM {{ ref("slices") }})
LEFT JOIN (SELECT DISTINCT window_id FROM {{ ref("drift") }}) AS changed USING (window_id)
