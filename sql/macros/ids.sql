{# An id's label as both tables spell it. A UUID has one spelling, and so has a whole number if some
   file stores these ids as `numbers`. #}
{% macro match_key(id, numbers=false) -%}
    {% set dashed = "[\\dA-Fa-f]{8}(-[\\dA-Fa-f]{4}){4}[\\dA-Fa-f]{8}" %}
    {% set digits %}
    CASE WHEN strlen({{ id }}) IN (32, 36, 38) AND regexp_full_match({{ id }}, '[\dA-Fa-f]{32}|{{ dashed }}|\{{ "{" ~ dashed }}\}')
        THEN lower(replace(trim({{ id }}, '{}'), '-', '')) ELSE {{ id }}
    END
    {% endset %}
    {{ "regexp_replace(" ~ digits ~ ", '^\\+?0*(\\d+)$', '\\1')" if numbers else digits }}
{%- endmacro %}
