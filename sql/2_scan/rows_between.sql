{% from "macros/rows.sql" import log_rows with context %}
-- The rows that `where` keeps, from one tick up to another.
SELECT count(*) AS rows FROM ({{ log_rows(layouts) }}) WHERE tick >= {{ start }} AND tick < {{ end }}
