-- Run by DuckDB: a row with the types of a layout's columns.
SELECT
    {% for one in columns %}
    {{ "NULL" if one.column_type == '"NULL"' else "CAST(NULL AS " ~ one.column_type ~ ")" }} AS {{ one.column_name | identifier }},
    {% endfor %}
