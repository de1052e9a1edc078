-- @table work
-- By policy, segment, window, context, action and length of list. Keys repeat in a window of several slices.
-- A round spreads its weight evenly over the actions that it offered.
{% if settings.has_offers %}
SELECT
    policy_id, segment_id, window_id, context_id, action, offer_size,
    rounds::DOUBLE AS rounds, weight / offer_size AS weight, weight_w2 / offer_size ^ 2 AS weight_w2
FROM {{ ref("offered_actions") }}
{% else %}
SELECT
    0 AS policy_id, 0 AS segment_id, 0 AS window_id, 0 AS context_id, '' AS action, 1 AS offer_size,
    0e0 AS rounds, 0e0 AS weight, 0e0 AS weight_w2
WHERE false
{% endif %}
