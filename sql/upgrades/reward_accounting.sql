SELECT '' AS outcome, 0::BIGINT AS reward_rows, 0e0 AS reward WHERE false
