-- @view
{% from "macros/advice.sql" import rule_id with context %}
-- The cells, each with its rule, and whether it is held out from learning.
SELECT
    cells.*, {{ rule_id() }} AS rule_id, action_id, action,
    coalesce(window_start >= {{ held_out_from | literal }}, false) AS held_out
FROM {{ ref("cells") }} AS cells
JOIN {{ ref("pairs") }} USING (pair_id)
JOIN {{ ref("slices") }} USING (slice_id)
