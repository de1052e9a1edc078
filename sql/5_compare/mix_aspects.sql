-- @view work
SELECT
    policy_id, segment_id, window_id, '' AS kind, '' AS aspect, context_id, '' AS bin,
    0e0 AS rounds, 0e0 AS weight, 0e0 AS weight_w2, 1 AS list_size
FROM {{ ref("strata") }}
WHERE false
