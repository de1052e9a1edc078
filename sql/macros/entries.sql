{% from "macros/convert.sql" import number %}
{% from "macros/labels.sql" import joined, object_label %}

{# One row per entry of a small table, with labels made and the value read. #}
{% macro entries(raw) -%}
    SELECT
        source, file, file_row,
        {{ joined("parts") }} AS context,
        action,
        {{ number("value", "VARCHAR") }} AS value,
        coalesce(labelled.value, '') AS value_text,
        nullif(trim(valid_from), '') AS valid_from_text,
        from_heading
    FROM (
        SELECT
            * REPLACE (
                list_transform(parts, lambda part: {{ object_label("part") }}) AS parts,
                {{ object_label("action") }} AS action
            )
        FROM {{ raw }}
    ) AS labelled
{%- endmacro %}
