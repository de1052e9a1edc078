{% macro is_finite(value) %}abs({{ value }}) < double('inf'){% endmacro %}

{% macro fingerprint(columns) -%}
    xxhash64({% for one in columns %}{{ one }}, {{ one }} IS NULL{{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}

{% macro from_hex(digits) %}bigint(conv({{ digits }}, 16, 10)){% endmacro %}

{% macro item_count(list) %}array_size({{ list }}){% endmacro %}

{% macro first_of(list, among=none) -%}
    get({{ "filter(" ~ list ~ ", one -> array_contains(" ~ among ~ ", one))" if among else list }}, 0)
{%- endmacro %}

{% macro first_by(value, order) %}min_by({{ value }}, struct({{ order }})){% endmacro %}

{% macro rows_for(table, layouts) %}{{ table }}{% endmacro %}
