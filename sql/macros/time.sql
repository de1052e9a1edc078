{# A tick as it is published: a UTC timestamp, or the round number itself. #}
{% macro moment(tick, clock) -%}
    {{ "make_timestamp(" ~ tick ~ ")" if clock == "timestamp" else tick }}
{%- endmacro %}

{# The greatest cut at or below the tick: a binary search over runs of evenly spaced cuts. #}
{% macro slice_start(tick, runs) -%}
    {% if runs | length > 1 -%}
        {% set middle = runs | length // 2 %}
        CASE WHEN {{ tick }} < {{ runs[middle].start }}
            THEN {{ slice_start(tick, runs[:middle]) }}
            ELSE {{ slice_start(tick, runs[middle:]) }}
        END
    {%- else -%}
        ({{ tick }} - ({{ tick }} - {{ runs[0].start }}) % {{ runs[0].step }})
    {%- endif %}
{%- endmacro %}
