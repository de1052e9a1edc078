{% from "macros/source.sql" import source %}
-- The usual length of each of some lists of numbers in the first rows, or NULL where there is none.
SELECT {% for key, list in lists.items() %}mode(nullif(len({{ list }}), 0)) AS {{ key }}, {% endfor %}
FROM (FROM ({{ source(layout, paths, none) }}) LIMIT 10000)
