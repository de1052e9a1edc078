SELECT '' AS policy, 0e0 AS headroom, 0e0 AS headroom_low, 0e0 AS headroom_high WHERE false
