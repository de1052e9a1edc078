-- @table in parts from offer_parts
{% from "macros/offers.sql" import with_offers with context %}
-- The rounds in which each action was on offer, by the length of the offer. Keys may repeat.
{{ with_offers(part) }}
SELECT
    policy_id, segment_id, slice_id, window_id, context_id, action, offer_size,
    sum(rounds)::BIGINT AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
FROM (
    SELECT
        offer_id, policy_id, segment_id, offer_size,
        sum(rounds) AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
    FROM offer_cells
    GROUP BY ALL
)
JOIN offers USING (offer_id)
JOIN {{ ref("slices") }} USING (slice_id)
GROUP BY ALL
