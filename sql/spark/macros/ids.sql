{% from "macros/convert.sql" import matches %}
{# The twin of macros/ids.sql. #}
{% macro match_key(id, numbers=false) -%}
    {% set dashed = "\\p{XDigit}{8}(-\\p{XDigit}{4}){4}\\p{XDigit}{8}" %}
    {% set digits %}
    CASE WHEN {{ matches(id, "\\p{XDigit}{32}|" ~ dashed ~ "|\\{" ~ dashed ~ "\\}") }}
        THEN lower(translate({{ id }}, '-{}', '')) ELSE {{ id }}
    END
    {% endset %}
    {{ "regexp_replace(" ~ digits ~ ", r'^\\+?0*(\\d+)\\z', '$1')" if numbers else digits }}
{%- endmacro %}
