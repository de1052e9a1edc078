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

{# 128 bits stand for the id: among a billion, two share them with a chance of 1 in 10^21. #}
{% macro id_hash(id) -%}
    (md5_number({{ id }}) >> 64)::UBIGINT AS id_high, (md5_number({{ id }}) & 18446744073709551615::UBIGINT)::UBIGINT AS id_low
{%- endmacro %}
