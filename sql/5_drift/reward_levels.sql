-- @table main
-- One row per window, empty ones included.
SELECT window_id, window_start, level, level_low, level_high, rhythm, trend, status
FROM {{ ref("windows") }}
LEFT JOIN {{ ref("measured_levels") }} USING (window_id)
ORDER BY window_id
