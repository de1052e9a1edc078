{# Whether a tick, or a slice's first tick, is in the period and in no acknowledged incident. #}
{% macro in_period(tick, timeline) -%}
    ({{ tick }} >= {{ timeline.start }} AND {{ tick }} < {{ timeline.end }}
    {%- for start, end in timeline.left_out %}
        AND NOT ({{ tick }} >= {{ start }} AND {{ tick }} < {{ end }})
    {%- endfor %})
{%- endmacro %}
