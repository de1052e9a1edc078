{% from "macros/convert.sql" import number, text, tick with context %}
{% from "macros/rows.sql" import as_stored, column, numbered_rows with context %}
{% from "macros/source.sql" import failing, source %}

{# One row per row of the log, with what a reward finds it by, as `read` spells that. `passes` is
   whether `where` keeps it. #}
{% macro keyed_rounds(layouts, read) -%}
    {% if log.clock == "file_order" %}
    SELECT
        path, file_row, {{ settings.reward_key }} AS id, {{ "action_0 AS action," if settings.reward_action }}
        CAST(tick AS BIGINT) AS tick, true AS passes
    FROM ({{ numbered_rows(layouts, true) }})
    {% else %}
        {% for layout, paths in layouts %}
    {{ "UNION ALL" if not loop.first }}
    {{ keys_where(layout, paths, read, true) }}
        {% endfor %}
    {% endif %}
    {% for layout, paths in layouts if layout.where %}
    UNION ALL
    {{ keys_where(layout, paths, read, false) }}
    {% endfor %}
{%- endmacro %}

{# The time of a row that `where` drops matters only by user, where it may be the latest round. #}
{% macro keys_where(layout, paths, read, passes) -%}
    SELECT
        regretlab_path AS path,
        regretlab_row AS file_row,
        CAST({{ column(layout, settings.reward_key, read) }} AS VARCHAR) AS id,
        {% if settings.reward_action %}
        CAST({{ column(layout, "action_0", text) }} AS VARCHAR) AS action,
        {% endif %}
        CAST({{ column(layout, "time", tick, log.clock, settings.timezone) if passes or settings.reward_unit else "NULL" }} AS BIGINT) AS tick,
        {{ "true" if passes else "false" }} AS passes
    FROM ({{ source(layout, paths, layout.where if passes else failing(layout.where)) }})
{%- endmacro %}

{# One row per row of the rewards table that `reward_where` keeps. Without a column of values, each counts 1. A metric that
   is blank is 0, and one that cannot be read is NaN. #}
{% macro keyed_rewards(layouts, feed) -%}
    {% for layout, paths in layouts %}
        {% set time = column(layout, "time", tick, feed.table.clock, settings.timezone) if feed.is_timed else "NULL" %}
        {% set reward = column(layout, "reward", number) if layout.column("reward") else 1 %}
    {{ "UNION ALL" if not loop.first }}
    SELECT
        regretlab_path AS path,
        regretlab_row AS file_row,
        CAST({{ column(layout, "id", text) }} AS VARCHAR) AS id,
        {% if settings.reward_action %}
        CAST({{ column(layout, "action", text) }} AS VARCHAR) AS action,
        {% endif %}
        CAST({{ time }} AS BIGINT) AS tick,
        CAST({{ reward }} AS DOUBLE) AS reward,
        {% for key in feed.metrics %}
        CASE
            WHEN coalesce(CAST({{ column(layout, key, as_stored) }} AS VARCHAR), '') = '' THEN 0
            WHEN abs({{ column(layout, key, number) }}) <= 1e100 THEN {{ column(layout, key, number) }}
            ELSE 'NaN'::DOUBLE
        END AS {{ key }},
        {% endfor %}
        CASE
            {% if layout.column("problem") %}
            WHEN {{ column(layout, "problem", as_stored) }} IS NOT NULL THEN {{ column(layout, "problem", as_stored) }}
            {% endif %}
            {{ unreadable(layout, "reward", reward, "a plain number") }}
            {{ unreadable(layout, "time", time, "a time like those of the log") if feed.is_timed }}
        END AS problem
    FROM ({{ source(layout, paths, layout.where) }})
    {% else %}
    SELECT '' AS id, '' AS action, 0::BIGINT AS tick WHERE false
    {% endfor %}
{%- endmacro %}

{% macro unreadable(layout, role, value, kind) -%}
    WHEN NOT coalesce(abs(CAST({{ value }} AS DOUBLE)) <= 1e100, false) THEN coalesce(
        'the {{ role }} ''' || nullif(left(CAST({{ column(layout, role, as_stored) }} AS VARCHAR), 60), '') || ''' is not {{ kind }}',
        'the {{ role }} is missing'
    )
{%- endmacro %}

{# A path on every row would cost more than the id. #}
{% macro coded_path(layouts) -%}
    CAST(path AS ENUM({{ layouts | map("last") | sum(start=[]) | map("literal") | join(", ") }})) AS path
{%- endmacro %}
