{% from "macros/propensity_sums.sql" import propensity_sums with context %}
{# What a cell holds besides its labels, its slice, its fault and its count of rows. #}

{# Further keys, as expressions over a row. They stay in the cells, scored or not. #}
{% set marks = {"has_propensity": "propensity IS NOT NULL"} %}
{% if settings.feature %}
    {% set marks = dict(marks, rule="rule", level="level") %}
{% endif %}

{# Each is the sum of its expression over the cell's rows; or the largest, if it is named max_…. #}
{% set sums = dict(
    {"reward_sum": "weight * reward", "reward_squares": "weight * reward * reward"},
    **propensity_sums
) %}
{% if settings.weight %}
    {# Under squared weights, for the variance of a weighted mean. #}
    {% set sums = dict(
        sums,
        weight="weight",
        weight_w2="weight * weight",
        reward_sum_w2="weight * weight * reward",
        reward_squares_w2="weight * weight * reward * reward",
    ) %}
{% endif %}

{# Adds up one of the sums over cells. #}
{% macro combined(name) %}{{ "max" if name.startswith("max_") else "fsum" }}({{ name }}){% endmacro %}
