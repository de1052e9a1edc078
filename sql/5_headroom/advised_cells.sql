-- @table in parts from offer_parts
{% from "macros/advice.sql" import is_held_out, propensity_totals, rule_id with context %}
{% from "macros/offers.sql" import with_offers with context %}
-- The cells with a propensity, by how they met the first-ranked action on offer. Keys may repeat.
{% if settings.has_offers %}
{{ with_offers(part) }},
ranks AS (
    SELECT rule_id, generate_subscripts(ranking, 1) AS rank, unnest(ranking) AS action
    FROM {{ ref("rankings") }}
),
choices AS (
    SELECT offer_id, rule_id, min_by(action, rank) AS choice
    FROM (SELECT DISTINCT offer_id, {{ rule_id() }} AS rule_id FROM offer_cells)
    JOIN offers USING (offer_id)
    JOIN ranks USING (rule_id, action)
    GROUP BY ALL
),
chosen AS (
    FROM (SELECT * EXCLUDE (context_id), {{ rule_id() }} AS rule_id FROM offer_cells)
    JOIN {{ ref("pairs") }} USING (pair_id)
    LEFT JOIN choices USING (offer_id, rule_id)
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
