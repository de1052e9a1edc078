-- @view
-- One row per window: whether it is held out from learning, or in the last third before those that are.
SELECT
    window_id, held_out,
    NOT held_out AND cume_dist() OVER (PARTITION BY held_out ORDER BY window_id) > 0.67 AS is_recent
FROM (
    SELECT DISTINCT window_id, coalesce(window_start >= {{ held_out_from | literal }}, false) AS held_out
    FROM {{ ref("slices") }}
)
