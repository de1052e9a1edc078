{% from "macros/convert.sql" import text %}
{% macro restored(key, type) -%}
    {% if type == "BLOB" -%}
        unhex({{ key }})
    {%- elif type == "TIMESTAMP WITH TIME ZONE" -%}
        make_timestamptz({{ key }}::BIGINT)
    {%- elif type == "TIMESTAMP_NS" -%}
        make_timestamp_ns({{ key }}::BIGINT)
    {%- elif type == "TIMESTAMP" -%}
        make_timestamp({{ key }}::BIGINT)
    {%- else -%}
        CAST({{ key }} AS {{ type }})
    {%- endif %}
{%- endmacro %}
-- Run by DuckDB: streams one batch's cells from Spark's part files, with keys spelled as DuckDB
-- spells them. Spark cuts many batches at once, so a slice may begin before this batch does.
{% for layout, paths in parts %}
{{ "UNION ALL" if not loop.first }}
SELECT * REPLACE (
    {% for key in log.all_keys if layout.column(key) %}
    {% set type = layout.column(key).type %}
    {{ text(restored(key, type), type) }} AS {{ key }},
    {% endfor %}
    CAST(CASE WHEN {{ "slice < " ~ only_slice if runs else "true" }}
        THEN {{ only_slice | literal }} ELSE slice
    END AS BIGINT) AS slice
)
FROM read_parquet({{ paths | file_list }}, hive_partitioning = false)
{% endfor %}
