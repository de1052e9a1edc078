{% from "macros/convert.sql" import matches %}
{# The twin of macros/ids.sql. #}
{% macro match_key(id, kind) -%}
    {% if kind == "number" -%}
        regexp_replace({{ id }}, r'^\+?0*(\d+)\z', '$1')
    {%- elif kind == "uuid" -%}
        CASE WHEN {{ matches(id, "[\\dA-Fa-f-]{32,36}") }} THEN lower(replace({{ id }}, '-', '')) ELSE {{ id }} END
    {%- else -%}
        {{ id }}
    {%- endif %}
{%- endmacro %}

{% macro id_hash(id) %}xxhash64({{ id }}) AS id_high, {{ id }} AS id_low{% endmacro %}
