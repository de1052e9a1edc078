-- @table in parts from offer_parts
{% from "macros/offers.sql" import with_offers with context %}
{% set keys = "policy_id, segment_id, slice_id, context_id, offer_size" %}
-- The rounds in which each action was on offer, by the length of the offer. Keys may repeat.
{{ with_offers(part) }},
offers AS (
    {% if settings.has_offer_lists %}
    FROM offer_cells
    {% else %}
    FROM (
        SELECT offer_id, {{ keys }}, sum(rounds)::BIGINT AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
        FROM offer_cells
        GROUP BY ALL
    )
    JOIN (SELECT offer_id, offer FROM listed) USING (offer_id)
    {% endif %}
),
counted AS (
    SELECT
        {{ keys }}, spelling, sum(rounds)::BIGINT AS rounds,
        {% for name in ("weight", "weight_w2") %}
        {{ "fsum(" ~ name ~ ")" if settings.weight else "sum(rounds)::DOUBLE" }} AS {{ name }},
        {% endfor %}
    FROM (SELECT {{ keys }}, rounds, weight, weight_w2, unnest(offer) AS spelling FROM offers)
    GROUP BY ALL
)
SELECT {{ keys }}, window_id, action, rounds, weight, weight_w2
FROM counted
JOIN {{ ref("offer_spellings") }} USING (spelling)
JOIN {{ ref("slices") }} USING (slice_id)
