{% from "macros/convert.sql" import tick with context %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import column with context %}
{% from "macros/source.sql" import source %}
-- Some of the log's own columns, for the rows that `where` and the period keep, bad ones included.
{% for layout, paths in layouts %}
{% set time = layout.column("time") %}
{% set ticks = "CAST(" ~ column(layout, "time", tick, timeline.clock, settings.timezone) ~ " AS BIGINT)" %}
{{ "UNION ALL" if not loop.first }}
SELECT
    {% for name, key in columns.items() %}
        {% set found = layout.column(key) %}
        {% if found == time and found.type == "VARCHAR" and timeline.clock == "timestamp" %}
    make_timestamp({{ ticks }}) AS {{ name | identifier }},
        {% else %}
    {{ found.name | identifier }} AS {{ name | identifier }},
        {% endif %}
    {% endfor %}
FROM ({{ source(layout, paths, layout.where) }})
    {% if time %}
WHERE coalesce({{ in_period(ticks, timeline) }}, true)
    {% endif %}
{% endfor %}
