{% from "macros/dialect.sql" import rows_for %}
{% from "macros/ids.sql" import match_key %}
{% from "macros/labels.sql" import label %}
{% from "macros/rows.sql" import log_rows with context %}
-- One row per sound row whose id may occur again.
SELECT file, file_row, {{ match_key("id") }} AS id, tick
FROM ({{ log_rows(layouts, among=rows_for(ref("repeated_ids"), layouts)) }})
JOIN {{ ref("log_files") }} USING (path)
WHERE fault = 0
    {% for key in log.all_keys %}
    AND {{ label(key) }} IS NOT NULL
    {% endfor %}
