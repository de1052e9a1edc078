{# What the scan spells differently on each engine. The twin is in spark/macros. #}

{# Plain sum() would differ from run to run under threads. #}
{% macro total(value) %}fsum({{ value }}){% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{# Tells a NULL in one column from a NULL in the next. #}
{% macro fingerprint(columns) %}hash({{ columns | join(", ") }}){% endmacro %}

{# The first item of a list that another list has too. #}
{% macro first_of(list, among=none) -%}
    {{ "[one FOR one IN " ~ list ~ " IF one IN " ~ among ~ "]" if among else list }}[1]
{%- endmacro %}

{% macro all_but(column) %}* EXCLUDE ({{ column }}){% endmacro %}
