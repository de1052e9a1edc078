SELECT '' AS policy, 0 AS position WHERE false
