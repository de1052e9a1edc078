{% from "macros/ids.sql" import match_key %}
{% from "macros/labels.sql" import label %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import column, identity, log_rows with context %}
{% from "macros/source.sql" import failing, source %}
-- One row per id that has a reward row, with its round: the earliest that will be scored, if any is.
WITH rewarded AS (
    SELECT DISTINCT {{ match_key("id", id_kind) }} AS id FROM {{ ref("reward_rows") }}
),
rounds AS (
    SELECT
        *,
        coalesce({{ in_period("tick", timeline) }}, true) AS kept,
        fault = 0 AND tick IS NOT NULL
            {% for key in log.all_keys %}
            AND {{ label(key) }} IS NOT NULL
            {% endfor %}
            AS sound
    FROM (SELECT * REPLACE ({{ match_key("id", id_kind) }} AS id) FROM ({{ log_rows(layouts) }}))
    SEMI JOIN rewarded USING (id)
)
SELECT id, path, file_row, tick, kept
FROM (
    SELECT id, path, file_row, tick, kept, sound FROM rounds
    {% for layout, paths in layouts if layout.where %}
    UNION ALL
    SELECT {{ match_key("CAST(" ~ column(layout, "id", identity) ~ " AS VARCHAR)", id_kind) }} AS key, regretlab_path, regretlab_row, NULL, false, false
    FROM ({{ source(layout, paths, failing(layout.where)) }})
    WHERE key IN (FROM rewarded)
    {% endfor %}
)
JOIN {{ ref("log_files") }} USING (path)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY kept DESC, sound DESC, tick, file, file_row) = 1
