{% from "macros/rows.sql" import log_rows with context %}
-- One row for each file and stretch of 24 hours in which it has rows.
SELECT path, min(tick) AS first, max(tick) AS last, count(*) AS rows
FROM ({{ log_rows(layouts) }})
WHERE tick IS NOT NULL
GROUP BY path, tick - tick % 86400000000
