SELECT '' AS delay, 0e0 AS delay_seconds, 0::BIGINT AS reward_rows, 0e0 AS share WHERE false
