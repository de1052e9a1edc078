{% from "macros/period.sql" import in_period %}
-- One row per sound row of the period whose id may occur again, with its place among the rows of
-- that id. `parts` hold the result of repeating_rows.sql.
{% if parts %}
SELECT path, file_row, row_number() OVER (PARTITION BY id ORDER BY tick, file, file_row) AS place
FROM read_parquet({{ parts | file_list }}, hive_partitioning = false)
JOIN {{ ref("log_files") }} USING (file)
WHERE {{ in_period("tick", timeline) }}
{% else %}
SELECT path, file_row, 1 AS place FROM {{ ref("repeated_ids") }} WHERE false
{% endif %}
