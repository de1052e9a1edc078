{# The number of the rule that a cell or a judged row meets. Without --feature each context is one. #}
{% macro rule_id() %}{{ "rule" if settings.feature else "context_id" }}{% endmacro %}

{# Adds `advised` and `followed` to rounds or cells that have rule_id and action. #}
{% macro with_advice(rounds) -%}
    SELECT
        * EXCLUDE (ranking),
        ranking[1] IS NOT NULL AS advised,
        ranking[1] IS NOT DISTINCT FROM action AS followed
    FROM ({{ rounds }})
    LEFT JOIN {{ ref("rankings") }} USING (rule_id)
{%- endmacro %}

{% macro propensity_totals() -%}
    sum(rounds)::BIGINT AS rounds,
    {% for name in headroom_sums %}
    {{ "max" if name.startswith("max_") else "fsum" }}({{ name }}) AS {{ name }},
    {% endfor %}
{%- endmacro %}
