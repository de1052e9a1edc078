{% from "macros/time.sql" import moment %}

{# The number of the rule that a cell or a judged row meets. Without --feature each context is one. #}
{% macro rule_id() %}{{ "rule" if settings.feature else "context_id" }}{% endmacro %}

{% macro is_held_out(tick) %}coalesce({{ tick }} >= {{ held_out_from | literal }}, false){% endmacro %}

{% macro first_held_out() -%}
    {{ moment("CAST(" ~ held_out_from | literal ~ " AS BIGINT)", log.clock) }}
{%- endmacro %}

{% macro propensity_totals() -%}
    sum(rounds)::BIGINT AS rounds,
    {% for name in headroom_sums %}
    {{ "max" if name.startswith("max_") else "fsum" }}({{ name }}) AS {{ name }},
    {% endfor %}
{%- endmacro %}
