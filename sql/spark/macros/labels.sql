{# Only policies are labelled here, to number rounds in file order, and DuckDB supplies those. #}
{% macro label(value) -%}
    CASE
        {% for spelling, name in policy_labels %}
        WHEN {{ value }} = {{ spelling | literal }} THEN {{ name | literal }}
        {% endfor %}
        WHEN false THEN ''
    END
{%- endmacro %}

{% macro id_label(value) %}{{ label(value) }}{% endmacro %}

{% macro object_label(value) %}{{ label(value) }}{% endmacro %}
