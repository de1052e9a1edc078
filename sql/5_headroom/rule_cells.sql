-- @view
{% from "macros/advice.sql" import is_held_out, rule_id with context %}
-- The cells, each with its rule, and whether it is held out from learning.
SELECT
    cells.*, {{ rule_id() }} AS rule_id, action_id, action,
    {{ is_held_out("window_start") }} AS held_out
FROM {{ ref("cells") }} AS cells
JOIN {{ ref("pairs") }} USING (pair_id)
JOIN {{ ref("slices") }} USING (slice_id)
