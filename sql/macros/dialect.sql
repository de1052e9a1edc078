{# What the scan spells differently on each engine. The twin is in spark/macros. #}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{# Tells a NULL in one column from a NULL in the next. #}
{% macro fingerprint(columns) %}hash({{ columns | join(", ") }}){% endmacro %}

{% macro from_hex(digits) %}CAST('0x' || {{ digits }} AS BIGINT){% endmacro %}

{% macro item_count(list) %}len({{ list }}){% endmacro %}

{# The first item of a list that another list has too. A comprehension cannot stop at it, so the
   first few are tried alone. #}
{% macro first_of(list, among=none) -%}
    {% if among %}
    CASE
        {% for place in range(1, 13) %}
        WHEN {{ list }}[{{ place }}] IN {{ among }} THEN {{ list }}[{{ place }}]
        {% endfor %}
        ELSE [one FOR one IN {{ list }} IF one IN {{ among }}][1]
    END
    {% else %}
    {{ list }}[1]
    {% endif %}
{%- endmacro %}

{% macro first_by(value, order) %}first({{ value }} ORDER BY {{ order }}){% endmacro %}

{# A table's rows for the files of some layouts, and perhaps for others. #}
{% macro rows_for(table, layouts) -%}
    (FROM {{ table }} WHERE path IN ({{ layouts | map("last") | sum(start=[]) | map("literal") | join(", ") }}))
{%- endmacro %}
