-- @table in parts from offer_parts
{% from "macros/advice.sql" import is_held_out, propensity_totals, rule_id with context %}
{% from "macros/offers.sql" import first_on_offer, with_offers with context %}
-- The cells with a propensity, by how they met the first-ranked action on offer. Keys may repeat.
{% if settings.has_offers %}
{{ with_offers(part) }},
ranked_cells AS NOT MATERIALIZED (
    SELECT *, {{ rule_id() }} AS ranking FROM offer_cells
),
ranks AS (
    SELECT rule_id AS ranking, generate_subscripts(actions, 1) AS rank, unnest(actions) AS action
    FROM (SELECT rule_id, ranking AS actions FROM {{ ref("rankings") }})
),
choices AS (
    SELECT offer_id, ranking, action AS choice
    FROM ({{ first_on_offer("ranked_cells", "ranks") }})
    JOIN ranks USING (ranking, rank)
),
chosen AS (
    SELECT *, ranking AS rule_id
    FROM ranked_cells
    LEFT JOIN choices USING (offer_id, ranking)
    JOIN (SELECT pair_id, action FROM {{ ref("pairs") }}) USING (pair_id)
)
{% else %}
WITH chosen AS (
    FROM {{ ref("rule_cells") }}
    LEFT JOIN (SELECT rule_id, ranking[1] AS choice FROM {{ ref("rankings") }}) USING (rule_id)
    WHERE slice_id BETWEEN {{ part.first_slice }} AND {{ part.last_slice }}
)
{% endif %}
SELECT
    policy_id, rule_id, {{ is_held_out("window_start") }} AS held_out,
    CASE WHEN {{ is_held_out("window_start") }} THEN segment_id END AS segment_id,
    choice IS NOT NULL AS advised, choice IS NOT DISTINCT FROM action AS followed,
    {{ propensity_totals() }}
FROM chosen
JOIN {{ ref("slices") }} USING (slice_id)
WHERE has_propensity
GROUP BY ALL
