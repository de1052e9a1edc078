{% from "macros/candidates.sql" import candidate_and_metric_columns with context %}
{% from "macros/labels.sql" import object_label %}
{% from "macros/offer_lists.sql" import offer_as_set %}
{% from "macros/slates.sql" import hash_or_zero, unit_hash with context %}
{# A round's columns, from one of log_rows. Of a rejected row only the labels count. #}
{% macro round_columns(slice, scores=true) -%}
    {{ log.all_keys | join(", ") }}, CAST({{ slice }} AS BIGINT) AS slice, fault,
    {% if settings.trials %}
    {% set low, high = settings.reward_bounds %}
    {# Squares are largest if every reward is at a bound, as clicks are. #}
    coalesce(trials, 1e0) AS rounds, {{ if_sound("reward_sum") }} AS reward_sum,
    {{ if_sound("reward_sum * " ~ (low + high) | literal ~ " - trials * " ~ (low * high) | literal) }} AS reward_squares
    {% else %}
    {{ if_sound("reward") }} AS reward
    {% endif %}
    {% if settings.weight %}
    , {{ if_sound("weight") }} AS row_weight
    {% endif %}
    {% if has_propensities %}
    , coalesce(propensity, 0e0) AS propensity
    {% endif %}
    {{ candidate_and_metric_columns() }}
    {% if engine.parses_units %}
    , {{ unit_hash() }} AS unit
    {% endif %}
    {% if settings.feature %}
    , rule AS rule_id, level{% for key in log.bin_keys %}, {{ key }}{% endfor %}

    {% endif %}
    {% if settings.scores and scores %}
    , {{ if_sound("mu") }} AS mu, {{ if_sound("mu_star") }} AS mu_star
    , CASE WHEN fault = 0 THEN best_spelling END AS best_spelling
    , {{ score_band(if_sound("mu")) }} AS score_band
    {% endif %}
    {% set has_no_offer = "fault BETWEEN 1 AND " ~ availability_fault %}
    {% if settings.slate %}
    , {{ hash_or_zero("slate") }} AS slate, CAST(coalesce(position, 1) AS SMALLINT) AS position
    {% for key in settings.candidate_keys.values() %}
    , {{ hash_or_zero(object_label(key)) }} AS wanted_{{ key }}
    {% endfor %}
    {% for name in ["offer"] * settings.has_offer_lists + ["offer_scores"] * (settings.scores is not none) %}
    , CASE WHEN NOT {{ has_no_offer }} THEN {{ name }} END AS {{ name }}
    {% endfor %}
    {% elif settings.has_offer_lists %}
    , {{ offer_as_set(has_no_offer) }} AS offer
    {% endif %}
{%- endmacro %}

{% macro if_sound(value) %}CASE WHEN fault = 0 THEN CAST({{ value }} AS DOUBLE) ELSE 0e0 END{% endmacro %}

{# Bands are half a unit of log-odds wide, so they part rare clicks as well as common ones. #}
{% macro score_band(mu) -%}
    {% set low, high = settings.reward_bounds %}
    {% set rate = "least(greatest((" ~ mu ~ " - " ~ low | literal ~ ") / " ~ (high - low) | literal ~ ", 1e-4), 1 - 1e-4)" %}
    CAST(floor(2 * ln({{ rate }} / (1 - {{ rate }}))) AS TINYINT)
{%- endmacro %}
