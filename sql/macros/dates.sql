{% from "macros/convert.sql" import tick, wall_tick %}
{% from "macros/unix_time.sql" import unix_tick %}

{# A time that someone typed in a small table, on the log's clock. NULL if it cannot be read. #}
{% macro stated_tick(text) -%}
    {# Only spellings that cannot be misread: 01/02/2026 is another day on each side of the Atlantic. #}
    {% set formats = [
        "%d.%m.%Y", "%d.%m.%Y %H:%M", "%d.%m.%Y %H:%M:%S", "%Y%m%d", "%Y-%m", "%Y.%m.%d",
        "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y",
    ] %}
    coalesce(
        {{ tick(text, "VARCHAR", opened_log.clock, settings.timezone) }},
        {% if opened_log.clock == "timestamp" %}
        CASE WHEN regexp_matches({{ text }}, '\b(19|20)\d\d(\d{4})?\b')
            THEN {{ wall_tick("try_strptime(" ~ text ~ ", " ~ formats | literal ~ ")", settings.timezone) }}
        END,
            {% if settings.time_unit %}
        {{ unix_tick(text, settings.time_unit) }},
            {% endif %}
        {% endif %}
        NULL
    )
{%- endmacro %}
