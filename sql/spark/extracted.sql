{% from "macros/convert.sql" import digits, let, matches, scientific, stop %}
{# A value in a map of `item`s, or else in JSON text, as DuckDB's json_extract_string spells it. #}
{% macro json_float(value) -%}
    {% call let("number", "double(" ~ value ~ ")") %}
    CASE
        WHEN number = 0 OR NOT abs(number) < double('inf') THEN CAST(number AS STRING)
        WHEN abs(number) < 1e-6 THEN {{ scientific("number") }}
        WHEN abs(number) < 1e16 THEN regexp_replace({{ digits("number") }}, r'(?<=\d)0+\z', '')
        WHEN number IS NOT NULL THEN {{ stop("this number", "CAST(number AS STRING)") }}
    END
    {% endcall %}
{%- endmacro %}
{% if item %}
    {% set value = "try_element_at(" ~ column ~ ", " ~ keys[0] | literal ~ ")" %}
    {{ json_float(value) if item in ("FLOAT", "DOUBLE") else "CAST(" ~ value ~ " AS STRING)" }}
{% else %}
    {% set path = ("$['" ~ keys | join("']['") ~ "']") | literal %}
    {% call let("whole", "try_parse_json(" ~ column ~ ")") %}
    {% call let("found", "try_variant_get(whole, " ~ path ~ ")") %}
    CASE
        {# DuckDB also reads NaN, a last comma and a repeated key. #}
        WHEN whole IS NULL AND {{ matches(column, "(?s)\\s*\\{.*\\}\\s*") }} THEN {{ stop("this JSON", column) }}
        WHEN found IS NULL OR is_variant_null(found) THEN NULL
        WHEN startswith(to_json(found), '"') THEN CAST(found AS STRING)
        WHEN {{ matches("to_json(found)", "(?s)[\\[{].*") }} THEN {{ stop("a list or an object in JSON text", "to_json(found)") }}
        {# A variant forgets whether it was 1 or 1.0. #}
        WHEN {{ matches("get_json_object(" ~ column ~ ", " ~ path ~ ")", "true|false|-?\\d+") }} THEN to_json(found)
        ELSE {{ json_float("get_json_object(" ~ column ~ ", " ~ path ~ ")") }}
    END
    {% endcall %}
    {% endcall %}
{% endif %}
