-- @table in parts from offer_parts
{% from "macros/offers.sql" import with_offers with context %}
-- The parts of best_observed, where offers vary.
{{ with_offers(part) }},
best AS (
    SELECT offer_id, max(mean_reward) AS mean_reward
    FROM offers
    JOIN {{ ref("slices") }} USING (slice_id)
    JOIN {{ ref("window_periods") }} USING (window_id)
    JOIN {{ ref("observed_means") }} USING (period, context_id, action)
    GROUP BY offer_id
)
SELECT policy_id, fsum(weight * mean_reward) AS best_reward
FROM offer_cells
JOIN best USING (offer_id)
GROUP BY ALL
