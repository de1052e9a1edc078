{% macro total(value) %}sum({{ value }}){% endmacro %}

{# Only rejected rows divide by zero, and their sums are never used. #}
{% macro ratio(above, below) %}try_divide({{ above }}, {{ below }}){% endmacro %}

{% macro is_finite(value) %}abs({{ value }}) < double('inf'){% endmacro %}

{% macro all_but(column) %}* EXCEPT ({{ column }}){% endmacro %}

{% macro work(table) %}{{ table }}{% endmacro %}
