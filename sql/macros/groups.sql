{# The rows of `table` that belong to some group, with the columns that the grouping names. #}
{% macro grouped(table, grouping, has_context=true) -%}
    {% set phases = grouping.by | select("in", ["recent", "quarter", "period"]) | list %}
    {% set reduced = grouping.across_segments and has_context %}
    (
        SELECT * {{ "EXCLUDE (context_id), shared_id AS context_id" if reduced }}
        FROM {{ ref(table) }}
        {% if reduced %}
        LEFT JOIN {{ ref("shared_contexts") }} USING (context_id)
        {% endif %}
        {% if phases %}
        JOIN {{ ref("phases") }} USING (policy_id, window_id)
        {% endif %}
        WHERE {{ phases[0] ~ " IS NOT NULL" if phases else "true" }}
        {% if grouping.windows %}
            AND window_id BETWEEN {{ grouping.windows | join(" AND ") }}
        {% endif %}
        {% if grouping.segments %}
            AND segment_id IN ({{ grouping.segments | join(", ") }})
        {% endif %}
    )
{%- endmacro %}
