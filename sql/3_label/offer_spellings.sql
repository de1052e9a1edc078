-- @table lookup
{% from "macros/labels.sql" import object_label %}
-- One row per spelling of an action in the offers, with its label. A catalogue holds labels.
SELECT *, (dense_rank() OVER (ORDER BY action) - 1)::INTEGER AS offered_id
FROM (
    {% if settings.catalogue and not settings.has_offer_lists %}
    SELECT DISTINCT action AS spelling, action FROM {{ ref("catalogue_offers") }}
    {% else %}
    SELECT *, {{ object_label("spelling") }} AS action
    FROM (SELECT DISTINCT spelling_code, spelling FROM {{ ref("raw_offers") }})
    {% endif %}
)
WHERE action IS NOT NULL
