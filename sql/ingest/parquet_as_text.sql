{% from "macros/convert.sql" import text %}
-- A small Parquet table as text. NaN is kept as a value: it does not mean "not offered".
SELECT
    {% for column in columns %}
    coalesce(
        {{ text(column.name | identifier, column.type) }},
        CAST({{ column.name | identifier }} AS VARCHAR)
    ) AS column_{{ loop.index }},
    {% endfor %}
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false, can_have_nan = true)
