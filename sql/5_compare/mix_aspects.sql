-- @view work
-- What groups may differ in besides their strata, counted in bins. Each kind and aspect is one
-- test. Keys may repeat.
SELECT
    policy_id, segment_id, window_id, 'action' AS kind, 'offers' AS aspect,
    NULL::INTEGER AS context_id, action AS bin, rounds, weight, weight_w2, offer_size AS list_size
FROM {{ ref("offer_shares") }}
UNION ALL
SELECT
    policy_id, segment_id, window_id, 'action_in_context', 'offers',
    context_id, action, rounds, weight, weight_w2, offer_size
FROM {{ ref("offer_shares") }}
UNION ALL
SELECT
    policy_id, segment_id, window_id, 'list_size', 'offers',
    NULL, offer_size::VARCHAR, rounds / offer_size, weight, weight_w2 * offer_size, 1
FROM {{ ref("offer_shares") }}
UNION ALL
SELECT policy_id, segment_id, window_id, 'feature', feature, NULL, bin, rounds, weight, weight_w2, 1
FROM {{ ref("feature_counts") }}
