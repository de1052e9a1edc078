{# The rows of `table` that belong to a side, where `by` names the columns that tell sides apart. #}
{% macro in_sides(table, by) -%}
    {{ table }}
    {% if "quarter" in by or "recent" in by %}
    JOIN {{ ref("phases") }} USING (policy_id, window_id)
    WHERE {{ "recent" if "recent" in by else "quarter IS NOT NULL" }}
    {% endif %}
{%- endmacro %}
