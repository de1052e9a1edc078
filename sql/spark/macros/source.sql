{# `layout` is a SparkLayout, which holds the filter in Spark's SQL, and `view` has its files. #}
{% macro source(layout, view, where, nan_safe=true) -%}
    WITH step_0 AS (SELECT * FROM {{ view }})
    {% for derived in layout.derived %}
    , step_{{ loop.index }} AS (
        SELECT *, {{ derived.sql }} AS {{ derived.name }} FROM step_{{ loop.index0 }}
    )
    {% endfor %}
    SELECT * FROM step_{{ layout.derived | length }}
    {% if where %}
    WHERE {{ where }}
    {% endif %}
{%- endmacro %}

{% macro failing(where) %}NOT coalesce({{ where }}, false){% endmacro %}
