{% from "macros/convert.sql" import number %}
{% from "macros/dialect.sql" import is_finite %}
{% from "macros/labels.sql" import object_label %}
{% from "macros/offer_lists.sql" import labelled_offer with context %}

{# A missing value is 0. One that is no finite number is NaN, which voids the metric's sums. #}
{% macro metric(column, type) -%}
    {% set value = "CAST(" ~ number(column, type) ~ " AS DOUBLE)" %}
    CASE
        WHEN {{ is_finite(value) }} THEN {{ value }}
        WHEN {{ column }} IS NULL OR isnan({{ value }}) THEN 0e0
        {% if type == "VARCHAR" %}
        WHEN lower(trim({{ column }})) IN ('', 'na', 'n/a', 'null', 'none') THEN 0e0
        {% endif %}
        ELSE CAST('NaN' AS DOUBLE)
    END
{%- endmacro %}

{# For a row of log_rows, each metric, and whether each --candidate chose the logged action: 1 or 0,
   or -1 if it names nothing that was on offer, and so leaves the logged choice alone. #}
{% macro candidate_and_metric_columns() -%}
    {% for key in settings.candidate_keys.values() %}
    , CAST(CASE
        WHEN {{ key }} = action_0 THEN 1
        WHEN {{ object_label(key) }} IS NULL THEN -1
        WHEN {{ object_label(key) }} = {{ object_label("action_0") }} THEN 1
        {% if settings.has_offer_lists %}
        WHEN list_contains(offer, {{ key }}) THEN 0
        WHEN NOT list_contains({{ labelled_offer() }}, {{ object_label(key) }}) THEN -1
        {% endif %}
        ELSE 0
    END AS TINYINT) AS plays_{{ key }}
    {% endfor %}
    {% for key in settings.metric_keys.values() %}
    , coalesce({{ key }}, 0e0) AS {{ key }}
    {% endfor %}
{%- endmacro %}
