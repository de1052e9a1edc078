SELECT 0 AS policy_id, 0 AS segment_id, 0 AS window_id, 0e0 AS lost WHERE false
