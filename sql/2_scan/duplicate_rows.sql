{% from "macros/labels.sql" import label %}
{% from "macros/rows.sql" import log_rows with context %}
-- One row per repeat of an id. The earliest sound row with that id is kept.
WITH identified AS NOT MATERIALIZED (
    SELECT * FROM ({{ log_rows(groups) }})
    WHERE id IS NOT NULL AND fault = 0 AND tick >= {{ timeline.start }} AND tick < {{ timeline.end }}
)
SELECT path, file_row
FROM identified
JOIN work.log_files USING (path)
WHERE id IN (SELECT id FROM identified GROUP BY id HAVING count(*) > 1)
    {% for key in keys %}
    AND {{ label(key) }} IS NOT NULL
    {% endfor %}
QUALIFY row_number() OVER (PARTITION BY id ORDER BY tick, file, file_row) > 1
