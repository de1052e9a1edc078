{% from "macros/source.sql" import source %}
{% from "macros/convert.sql" import text %}
{% set time = layout.column("time") %}
-- Whether a text time column holds round numbers or dates, by its first values.
SELECT avg((try_cast(value AS DOUBLE) IS NOT NULL)::INTEGER) AS share
FROM (
    SELECT {{ text(time.name | identifier, time.type) }} AS value
    FROM ({{ source(layout, paths, none) }})
    WHERE {{ time.name | identifier }} IS NOT NULL
    LIMIT 1000
)
