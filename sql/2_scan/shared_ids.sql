{% from "macros/labels.sql" import label %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import log_rows, numbered_rows with context %}
-- One row per sound row of the period whose id occurs again there, with its place among those rows.
WITH repeated AS MATERIALIZED (
    SELECT id
    FROM ({{ numbered_rows(layouts, true) }})
    WHERE id IS NOT NULL AND {{ in_period("tick", timeline) }}
    GROUP BY id
    HAVING count(*) > 1
)
SELECT path, file_row, row_number() OVER (PARTITION BY id ORDER BY tick, file, file_row) AS place
FROM ({{ log_rows(layouts, only_ids="repeated") }})
JOIN {{ ref("log_files") }} USING (path)
WHERE fault = 0 AND {{ in_period("tick", timeline) }}
    {% for key in log.all_keys %}
    AND {{ label(key) }} IS NOT NULL
    {% endfor %}
