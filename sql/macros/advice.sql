{% from "macros/time.sql" import moment %}

{# The number of the rule that a judged row meets. Without --feature each context is one. #}
{% macro rule_id() %}{{ "rule" if settings.feature else "context_id" }}{% endmacro %}

{% macro first_held_out() -%}
    {{ moment("CAST(" ~ held_out_from | literal ~ " AS BIGINT)", log.clock) }}
{%- endmacro %}
