{% from "macros/convert.sql" import tick, wall_tick %}
{% from "macros/unix_time.sql" import unix_tick %}

{# A time that someone typed in a small table, on the log's clock. NULL if it cannot be read. #}
{% macro stated_tick(text) -%}
    coalesce(
        {{ tick(text, "VARCHAR", opened_log.clock, settings.timezone) }},
        {% if opened_log.clock == "timestamp" %}
        {# In a log, these would be a round number and a time that was cut short. #}
        CASE WHEN regexp_matches({{ text }}, '\b(19|20)\d\d(\d{4})?\b')
            THEN {{ wall_tick("try_strptime(" ~ text ~ ", ['%Y%m%d', '%Y-%m'])", settings.timezone) }}
        END,
            {% if settings.time_unit %}
        {{ unix_tick(text, settings.time_unit) }},
            {% endif %}
        {% endif %}
        NULL
    )
{%- endmacro %}
