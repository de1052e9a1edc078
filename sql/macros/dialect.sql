{# What the scan spells differently on each engine. The twin is in spark/macros. #}

{# Plain sum() would differ from run to run under threads. #}
{% macro total(value) %}fsum({{ value }}){% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro all_but(column) %}* EXCLUDE ({{ column }}){% endmacro %}
