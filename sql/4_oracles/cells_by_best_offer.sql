-- @table in parts from offer_parts
{% from "macros/offers.sql" import with_offers with context %}
{% from "macros/sums.sql" import combined, marks, sums with context %}
{% set always = ["weight", "weight_w2", "reward_sum_w2", "reward_squares_w2"] %}
-- The cells, told apart by the best action that was on offer. A tie goes to the first label.
{{ with_offers(part) }},
ranks AS (
    SELECT *, row_number() OVER (ORDER BY mu DESC, action) AS rank FROM {{ ref("action_means") }}
),
best AS (
    SELECT offer_id, min(rank) AS rank
    FROM offers
    JOIN {{ ref("versioned_slices") }} USING (slice_id)
    JOIN ranks USING (version, context_id, action)
    GROUP BY offer_id
)
SELECT
    policy_id, segment_id, slice_id, pair_id, {{ marks | join(", ") }},
    action AS best_action, mu AS best_mu,
    sum(rounds)::BIGINT AS rounds,
    {% for name in (sums | list + always) | unique %}
    {{ combined(name) }} AS {{ name }},
    {% endfor %}
FROM offer_cells
JOIN best USING (offer_id)
JOIN ranks USING (rank)
GROUP BY ALL
