SELECT starts_at, ends_at, NULL::VARCHAR AS reason, 0::BIGINT AS rows_left_out
FROM main.stationary_periods
WHERE false
