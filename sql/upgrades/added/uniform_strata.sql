SELECT 0 AS window_id WHERE false
