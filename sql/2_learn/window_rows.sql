{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/time.sql" import slice_start %}
-- One row per file and slice of the period: its first tick, and its rows.
SELECT path, min(tick) AS tick, count(*) AS rows
FROM ({{ log_rows(layouts) }})
{% if runs %}
WHERE {{ in_period("tick", timeline) }}
GROUP BY path, {{ slice_start("tick", runs) }}
{% endif %}
