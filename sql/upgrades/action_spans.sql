SELECT '' AS action, 0 AS first_window, 0 AS last_window, false AS appeared, false AS gone WHERE false
