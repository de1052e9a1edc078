{% from "macros/labels.sql" import label %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/period.sql" import in_period %}
-- One row per repeat of an id. The earliest sound row with that id is kept.
WITH identified AS NOT MATERIALIZED (
    SELECT * FROM ({{ log_rows(layouts) }})
    WHERE id IS NOT NULL AND fault = 0 AND {{ in_period("tick", timeline) }}
)
SELECT path, file_row
FROM identified
JOIN {{ ref("log_files") }} USING (path)
WHERE id IN (SELECT id FROM identified GROUP BY id HAVING count(*) > 1)
    {% for key in log.all_keys %}
    AND {{ label(key) }} IS NOT NULL
    {% endfor %}
QUALIFY row_number() OVER (PARTITION BY id ORDER BY tick, file, file_row) > 1
