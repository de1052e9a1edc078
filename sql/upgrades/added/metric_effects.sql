SELECT
    '' AS metric, '' AS policy, '' AS against, '' AS kind, '' AS good, 0e0 AS level,
    0e0 AS diff, 0e0 AS diff_low, 0e0 AS diff_high, false AS harmed, '' AS reason
WHERE false
