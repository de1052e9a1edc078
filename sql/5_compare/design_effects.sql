{% from "macros/sides.sql" import in_sides with context %}
-- One row per side: how many rounds the unit of a typical round has there.
{% if settings.unit %}
SELECT {{ by | join(", ") }}, sum(rounds * rounds) / sum(rounds) AS design_effect
FROM (
    SELECT {{ by | join(", ") }}, unit, sum(rounds) AS rounds
    FROM {{ in_sides(ref("unit_rounds"), by) }}
    GROUP BY ALL
)
GROUP BY ALL
{% else %}
SELECT DISTINCT {{ by | join(", ") }}, 1e0 AS design_effect FROM {{ in_sides(ref("segment_windows"), by) }}
{% endif %}
