{% from "macros/labels.sql" import label %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import log_rows, numbered_rows with context %}
-- One row per sound row of the period whose id occurs again there, with its place among those rows.
-- Hashes find the candidates in little memory. One that shares only its hash has the first place.
WITH repeated AS MATERIALIZED (
    SELECT hash(id) AS id_hash
    FROM ({{ numbered_rows(layouts, true) }})
    WHERE {{ in_period("tick", timeline) }}
    GROUP BY id_hash
    HAVING count(id) > 1
)
SELECT path, file_row, row_number() OVER (PARTITION BY id ORDER BY tick, file, file_row) AS place
FROM ({{ log_rows(layouts, only_ids="repeated") }})
JOIN {{ ref("log_files") }} USING (path)
WHERE fault = 0 AND {{ in_period("tick", timeline) }}
    {% for key in log.all_keys %}
    AND {{ label(key) }} IS NOT NULL
    {% endfor %}
