{% macro total(value) %}sum({{ value }}){% endmacro %}

{% macro is_finite(value) %}abs({{ value }}) < double('inf'){% endmacro %}

{% macro all_but(column) %}* EXCEPT ({{ column }}){% endmacro %}
