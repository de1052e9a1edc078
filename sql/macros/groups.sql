{# The rows of `table` that belong to some group, with the columns that the grouping names. #}
{% macro grouped(table, grouping) -%}
    {% set phases = grouping.by | select("in", ["recent", "quarter", "period"]) | list %}
    (
        SELECT * {{ "EXCLUDE (context_id), shared_id AS context_id" if grouping.across_segments }}
        FROM {{ ref(table) }}
        {% if grouping.across_segments %}
        LEFT JOIN {{ ref("shared_contexts") }} USING (context_id)
        {% endif %}
        {% if phases %}
        JOIN {{ ref("phases") }} USING (policy_id, window_id)
        {% endif %}
        WHERE {{ phases[0] ~ " IS NOT NULL" if phases else "true" }}
        {% if grouping.since %}
            AND window_id >= {{ grouping.since }}
        {% endif %}
        {% if grouping.segments %}
            AND segment_id IN ({{ grouping.segments | join(", ") }})
        {% endif %}
    )
{%- endmacro %}
