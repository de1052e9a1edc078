{% from "macros/convert.sql" import text %}
-- A small Parquet table as text. NaN is kept as a value: it does not mean "not offered".
SELECT
    {% for column in columns %}
        {% set name = column.name | identifier %}
        {% if column.type in ("FLOAT", "DOUBLE") %}
    CAST({{ name }} AS VARCHAR)
        {% elif column.name in instants %}
    CAST({{ name }} AT TIME ZONE 'UTC' AS VARCHAR)
        {% else %}
    {{ text(name, column.type) }}
        {% endif %}
        AS column_{{ loop.index }},
    {% endfor %}
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false, can_have_nan = true)
