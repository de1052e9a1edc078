{# What the scan spells differently on each engine. The twin is in spark/macros. #}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{# Tells a NULL in one column from a NULL in the next. #}
{% macro fingerprint(columns) %}hash({{ columns | join(", ") }}){% endmacro %}

{% macro from_hex(digits) %}CAST('0x' || {{ digits }} AS BIGINT){% endmacro %}

{# The first item of a list that another list has too. #}
{% macro first_of(list, among=none) -%}
    {{ "[one FOR one IN " ~ list ~ " IF one IN " ~ among ~ "]" if among else list }}[1]
{%- endmacro %}

{% macro first_by(value, order) %}first({{ value }} ORDER BY {{ order }}){% endmacro %}

{# A table's rows for the files of some layouts, and perhaps for others. #}
{% macro rows_for(table, layouts) -%}
    (FROM {{ table }} WHERE path IN ({{ layouts | map("last") | sum(start=[]) | map("literal") | join(", ") }}))
{%- endmacro %}
