-- @view
-- One row per window, and whether it is held out from learning.
SELECT DISTINCT window_id, coalesce(window_start >= {{ held_out_from | literal }}, false) AS held_out
FROM {{ ref("slices") }}
