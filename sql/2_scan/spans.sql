{% from "macros/rows.sql" import numbered_rows with context %}
-- One row per file: the ticks that it covers, where its footer could not say.
SELECT path, min(tick) AS first, max(tick) AS last, count(*) - count(tick) AS untimed
FROM ({{ numbered_rows(layouts, true) }})
GROUP BY path
