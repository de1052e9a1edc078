-- @table lookup
{% from "macros/labels.sql" import object_label %}
-- One row per spelling of an action in the offers, with its label. A catalogue holds labels,
-- and a slate that names no offer may show any action.
SELECT *, (dense_rank() OVER (ORDER BY action) - 1)::INTEGER AS offered_id
FROM (
    {% if settings.catalogue and not settings.has_offer_lists %}
    SELECT DISTINCT action AS spelling, action FROM {{ ref("catalogue_offers") }}
    {% elif settings.slate and not settings.has_offers %}
    SELECT DISTINCT action AS spelling, action FROM {{ ref("pairs") }}
    {% else %}
    SELECT *, {{ object_label("spelling") }} AS action
    FROM (SELECT DISTINCT spelling_code, spelling FROM {{ ref("raw_offers") }})
    {% endif %}
)
WHERE action IS NOT NULL
