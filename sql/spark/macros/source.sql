{# `layout` is a SparkLayout, which holds the filter in Spark's SQL, and `view` has its files. #}
{% macro source(layout, view, where, nan_safe=true, among=none) -%}
    WITH step_0 AS (
        SELECT * FROM {{ view }} AS stored
        {% if among %}
        SEMI JOIN {{ among }} AS wanted ON wanted.path = stored.regretlab_path AND wanted.file_row = stored.regretlab_row
        {% endif %}
    )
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
