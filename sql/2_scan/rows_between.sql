{% from "macros/rows.sql" import numbered_rows with context %}
-- The rows that `where` keeps, from one tick up to another.
SELECT count(*) AS rows, min(tick) AS first, max(tick) AS last
FROM ({{ numbered_rows(layouts, true) }})
WHERE tick >= {{ start }} AND tick < {{ end }}
