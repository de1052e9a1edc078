{% from "macros/propensity_sums.sql" import propensity_sums, reweighted as reweighted_propensities with context %}
{# What a cell holds besides its labels, its slice, its fault and its count of rows. #}

{# Further keys, as expressions over a row. They stay in the cells, scored or not. #}
{% set marks = {"has_propensity": "propensity IS NOT NULL"} %}
{% if settings.feature %}
    {% set marks = dict(marks, rule="rule", level="level") %}
{% endif %}
{% if settings.scores %}
    {# Bands are half a unit of log-odds wide, so they part rare clicks as well as common ones. #}
    {% set low, high = settings.reward_bounds %}
    {% set rate = "least(greatest((mu - " ~ low | literal ~ ") / " ~ (high - low) | literal ~ ", 1e-4), 1 - 1e-4)" %}
    {% set band = "CAST(floor(2 * ln(" ~ rate ~ " / (1 - " ~ rate ~ "))) AS TINYINT)" %}
    {% set marks = dict(marks, best_spelling="best_spelling", score_band=band) %}
{% endif %}

{# Each is the sum of its expression over the cell's rows; or the largest, if it is named max_…. #}
{% set sums = dict(
    {"reward_sum": "weight * reward", "reward_squares": "weight * reward * reward"},
    **propensity_sums
) %}

{% if settings.scores %}
    {% set gap = "(mu_star - mu)" %}
    {% set sums = dict(
        sums,
        mu_sum="weight * mu",
        best_reward="weight * mu_star",
        optimal_weight="CASE WHEN mu = mu_star THEN weight ELSE 0 END",
        regret="weight * " ~ gap,
        gap_squares="weight * " ~ gap ~ " * " ~ gap,
    ) %}
{% endif %}

{# The variance of a weighted mean needs these under squared weights too, as …_w2. Without
   --weight that changes nothing, so they are stored once. #}
{% set reweighted = ["reward_sum", "reward_squares"] + reweighted_propensities
    + (["regret", "gap_squares"] if settings.scores else []) %}
{% if settings.weight %}
    {% set sums = dict(sums, weight="weight", weight_w2="weight * weight") %}
    {% for name in reweighted %}{{ sums.update({name ~ "_w2": "weight * " ~ sums[name]}) or "" }}{% endfor %}
{% endif %}

{# Adds up one of the sums over cells. #}
{% macro combined(name) %}{{ "max" if name.startswith("max_") else "fsum" }}({{ name }}){% endmacro %}
