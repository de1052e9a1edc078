{% from "macros/ids.sql" import match_key %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import column, identity, numbered_rows with context %}
{% from "macros/source.sql" import failing, source %}
-- One row per id that has a reward row, with its round: the one that will be scored, if any is.
WITH rounds AS (
    SELECT id, path, file_row, tick, coalesce({{ in_period("tick", timeline) }}, true) AS kept
    FROM ({{ numbered_rows(layouts, true) }})
    {% for layout, paths in layouts if layout.where %}
    UNION ALL
    SELECT CAST({{ column(layout, "id", identity) }} AS VARCHAR), regretlab_path, regretlab_row, NULL, false
    FROM ({{ source(layout, paths, failing(layout.where)) }})
    {% endfor %}
)
SELECT id, path, file_row, tick, kept
FROM (SELECT * EXCLUDE (id), {{ match_key("id", id_kind) }} AS id FROM rounds) AS keyed
SEMI JOIN (SELECT {{ match_key("id", id_kind) }} AS id FROM {{ ref("reward_rows") }}) AS rewarded USING (id)
LEFT JOIN {{ ref("shared_ids") }} USING (path, file_row)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY kept DESC, place NULLS LAST, tick NULLS LAST, path, file_row) = 1
