{# The one reason why a row or a cell is rejected, or 0, once it is joined to labels and μ. #}
{% macro final_fault() -%}
    CAST(CASE
        WHEN groups.policy_id IS NULL OR groups.segment_id IS NULL
            OR pair.pair_id IS NULL OR slices.slice_id IS NULL THEN {{ required_values_fault }}
        {% if settings.oracle %}
        WHEN fault BETWEEN 1 AND {{ oracle_coverage_fault }} THEN fault
        WHEN means.pair_id IS NULL THEN {{ oracle_coverage_fault }}
        {% endif %}
        ELSE fault
    END AS TINYINT)
{%- endmacro %}
