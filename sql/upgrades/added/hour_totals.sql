SELECT 0 AS policy_id, 0 AS segment_id, 0 AS window_id, 0 AS hour, 0e0 AS rounds WHERE false
