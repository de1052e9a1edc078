{% from "macros/ids.sql" import match_key %}
{% from "macros/labels.sql" import label %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import listed_in, log_rows with context %}
-- One row per sound row of the period whose id may occur again, with its place among the rows of
-- that id.
{% if layouts %}
SELECT path, file_row, row_number() OVER (PARTITION BY {{ match_key("id") }} ORDER BY tick, file, file_row) AS place
FROM ({{ log_rows(layouts, only=listed_in(ref("repeated_ids"))) }})
JOIN {{ ref("log_files") }} USING (path)
WHERE fault = 0 AND {{ in_period("tick", timeline) }}
    {% for key in log.all_keys %}
    AND {{ label(key) }} IS NOT NULL
    {% endfor %}
{% else %}
SELECT path, file_row, 1 AS place FROM {{ ref("repeated_ids") }} WHERE false
{% endif %}
