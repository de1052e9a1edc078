{% from "macros/rows.sql" import all_typed_rows with context %}
-- The columns of one file that the plain reader cannot take as they are stored, in the file's order.
SELECT {% for key in keys %}{{ "tick AS time" if key == "time" else key }}, {% endfor %}
FROM ({{ all_typed_rows(layouts, true) }})
