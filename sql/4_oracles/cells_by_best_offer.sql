-- @table in parts from offer_parts
{% from "macros/offers.sql" import first_on_offer, with_offers with context %}
{% from "macros/sums.sql" import marks with context %}
{% set ranking = "(version::BIGINT << 32) + context_id AS ranking" %}
-- The cells, told apart by the best action that was on offer. A tie goes to the first label.
{{ with_offers(part) }},
ranked_cells AS NOT MATERIALIZED (
    SELECT offer_cells.*, {{ ranking }} FROM offer_cells JOIN {{ ref("versioned_slices") }} USING (slice_id)
),
ranks AS (
    SELECT {{ ranking }}, action, mu, row_number() OVER (ORDER BY mu DESC, action) AS rank
    FROM {{ ref("action_means") }}
)
SELECT
    policy_id, segment_id, slice_id, pair_id, {{ marks | join(", ") }},
    action AS best_action, mu AS best_mu,
    sum(rounds)::BIGINT AS rounds,
    {% for name in ("weight", "reward_sum", "reward_squares", "weight_w2", "reward_sum_w2", "reward_squares_w2") %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM offer_cells
JOIN ({{ first_on_offer("ranked_cells", "ranks") }}) USING (offer_id)
JOIN ranks USING (rank)
GROUP BY ALL
