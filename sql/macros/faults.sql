{# The one reason why a row or a cell is rejected, or 0, once it is joined to labels and μ. #}
{% macro final_fault(needs_mu) -%}
    CAST(CASE
        WHEN audience.policy_id IS NULL OR audience.segment_id IS NULL
            OR pair.pair_id IS NULL OR slices.slice_id IS NULL THEN {{ required_values_fault }}
        WHEN fault IN ({{ required_values_fault }}, {{ reward_bounds_fault }}) THEN fault
        {% if needs_mu %}
        WHEN means.pair_id IS NULL THEN {{ oracle_coverage_fault }}
        {% endif %}
        ELSE fault
    END AS TINYINT)
{%- endmacro %}
