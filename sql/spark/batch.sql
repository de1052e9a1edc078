{% from "macros/convert.sql" import text %}
{% set makers = {"TIMESTAMP WITH TIME ZONE": "make_timestamptz", "TIMESTAMP_NS": "make_timestamp_ns"} %}
{% macro restored(key, type) -%}
    {{ makers.get(type, "make_timestamp") ~ "(" ~ key ~ "::BIGINT)" if type.startswith("TIMESTAMP") else "CAST(" ~ key ~ " AS " ~ type ~ ")" }}
{%- endmacro %}
-- Run by DuckDB: streams one batch from Spark's part files, with times and fractions among its
-- keys spelled as DuckDB spells them. Spark cuts many batches at once, so a slice may begin before
-- this batch does.
{% for layout, paths in parts %}
{{ "UNION ALL" if not loop.first }}
SELECT * REPLACE (
    {% for key in log.all_keys if key in columns and layout.column(key) %}
    {% set type = layout.column(key).type %}
    {% if type.startswith(("TIMESTAMP", "DATE", "FLOAT", "DOUBLE", "DECIMAL")) %}
    {{ text(restored(key, type), type) }} AS {{ key }},
    {% endif %}
    {% endfor %}
    CAST(CASE WHEN {{ "slice < " ~ only_slice if runs else "true" }}
        THEN {{ only_slice | literal }} ELSE slice
    END AS BIGINT) AS slice
)
FROM read_parquet({{ paths | file_list }}, hive_partitioning = false)
{% endfor %}
