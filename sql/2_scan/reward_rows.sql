{% from "macros/convert.sql" import number, tick with context %}
{% from "macros/rows.sql" import as_stored, column, identity with context %}
{% from "macros/source.sql" import source %}
-- One row per row of the rewards table. Without a column of values, each counts 1.
{% for layout, paths in layouts %}
{{ "UNION ALL" if not loop.first }}
SELECT
    reward_files.file_number,
    regretlab_row AS file_row,
    CAST({{ column(layout, "id", identity) }} AS VARCHAR) AS id,
    CAST({{ column(layout, "time", tick, clock, settings.timezone) if timed else "NULL" }} AS BIGINT) AS tick,
    CAST({{ column(layout, "reward", number) if layout.column("reward") else 1 }} AS DOUBLE) AS reward,
    CASE
        {% if layout.column("problem") %}
        WHEN {{ column(layout, "problem", as_stored) }} IS NOT NULL THEN {{ column(layout, "problem", as_stored) }}
        {% endif %}
        {% for role, kind in (("reward", "a plain number"), ("time", "a time like those of the log")) if layout.column(role) and (timed or role == "reward") %}
        {% set value = column(layout, role, number if role == "reward" else tick, *([] if role == "reward" else [clock, settings.timezone])) %}
        WHEN NOT coalesce(abs(CAST({{ value }} AS DOUBLE)) <= 1e100, false)
            THEN coalesce(
                {{ ("the " ~ role ~ " '") | literal }} || nullif(left(CAST({{ column(layout, role, as_stored) }} AS VARCHAR), 60), '') || {{ ("' is not " ~ kind) | literal }},
                'the {{ role }} is missing'
            )
        {% endfor %}
        WHEN false THEN ''
    END AS problem
FROM ({{ source(layout, paths, none) }})
JOIN {{ ref("reward_files") }} ON reward_files.path = regretlab_path
{% else %}
SELECT 0 AS file_number, 0 AS file_row, '' AS id, 0::BIGINT AS tick, 0e0 AS reward, '' AS problem WHERE false
{% endfor %}
