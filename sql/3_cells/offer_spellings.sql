-- @table lookup
{% from "macros/labels.sql" import object_label %}
-- One row per spelling of an action in the offers, with its label. A catalogue holds labels.
{% if settings.has_offer_lists %}
SELECT spelling, {{ object_label("spelling") }} AS action
FROM (SELECT DISTINCT spelling FROM {{ ref("raw_offers") }})
WHERE action IS NOT NULL
{% else %}
SELECT DISTINCT action AS spelling, action FROM {{ ref("catalogue_offers") }}
{% endif %}
