-- @table in parts from offer_parts
{% from "macros/offers.sql" import first_on_offer, with_offers with context %}
{% set ranking = "(period::BIGINT << 32) + context_id AS ranking" %}
-- The parts of best_observed, where offers vary.
{{ with_offers(part) }},
ranked_cells AS NOT MATERIALIZED (
    SELECT offer_cells.*, {{ ranking }}
    FROM offer_cells
    JOIN (FROM {{ ref("slices") }} JOIN {{ ref("window_periods") }} USING (window_id)) USING (slice_id)
),
ranks AS (
    SELECT {{ ranking }}, action, -mean_reward AS rank FROM {{ ref("observed_means") }}
)
SELECT policy_id, -fsum(weight * rank) AS best_reward
FROM offer_cells
JOIN ({{ first_on_offer("ranked_cells", "ranks") }}) USING (offer_id)
GROUP BY ALL
