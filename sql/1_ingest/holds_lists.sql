{% from "macros/convert.sql" import text %}
{% from "macros/source.sql" import source %}
-- Whether the first rows of a text column mostly hold lists.
SELECT avg(starts_with(value, '[')::INTEGER) > 0.5 AS holds_lists
FROM (
    SELECT nullif(trim({{ text(column.name | identifier, column.type) }}), '') AS value
    FROM ({{ source(layout, paths, none) }})
    LIMIT 1000
)
