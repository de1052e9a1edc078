{% from "macros/ids.sql" import id_hash, match_key %}
{% from "macros/rows.sql" import column, identity, numbered_rows with context %}
{% from "macros/source.sql" import failing, source %}
-- One row per row of the log, with the hash of its id. `passes` is whether `where` keeps it.
WITH ids AS (
    SELECT id, path, file_row, {{ "tick" if reward_feed else "CAST(NULL AS BIGINT) AS tick" }}, true AS passes
    FROM ({{ numbered_rows(layouts, true) }})
    {% for layout, paths in layouts if layout.where and reward_feed %}
    UNION ALL
    SELECT CAST({{ column(layout, "id", identity) }} AS VARCHAR), regretlab_path, regretlab_row, NULL, false
    FROM ({{ source(layout, paths, failing(layout.where)) }})
    {% endfor %}
)
SELECT {{ id_hash(match_key("id", reward_feed and reward_feed.id_kind)) }}, path, file_row, tick, passes
FROM ids
