-- @view
-- One row per window: whether it is held out from learning, or in the last third before those that are.
-- The last 1, 2, 4, 8 and so on windows are those up to the age 0, 1, 2, 3.
SELECT
    window_id, held_out,
    NOT held_out AND cume_dist() OVER (PARTITION BY held_out ORDER BY window_id) > 0.67 AS is_recent,
    ceil(log2(row_number() OVER (ORDER BY window_id DESC)))::TINYINT AS age
FROM (
    SELECT DISTINCT window_id, coalesce(window_start >= {{ held_out_from | literal }}, false) AS held_out
    FROM {{ ref("slices") }}
)
