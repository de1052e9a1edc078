SELECT
    '' AS policy, '' AS dimension, '' AS feature, '' AS slice, '' AS action, '' AS test,
    0e0 AS plays_expected, 0e0 AS plays_seen, '' AS verdict
WHERE false
