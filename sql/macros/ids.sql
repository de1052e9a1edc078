{# An id as both tables spell it, where one stores it as text and the other as `kind`. #}
{% macro match_key(id, kind) -%}
    {% if kind == "number" -%}
        regexp_replace({{ id }}, '^\+?0*(\d+)$', '\1')
    {%- elif kind == "uuid" -%}
        CASE WHEN regexp_full_match({{ id }}, '[\dA-Fa-f-]{32,36}') THEN lower(replace({{ id }}, '-', '')) ELSE {{ id }} END
    {%- else -%}
        {{ id }}
    {%- endif %}
{%- endmacro %}
