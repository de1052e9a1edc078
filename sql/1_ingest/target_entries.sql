-- @table
{% from "macros/entries.sql" import entries %}
-- One row per context and action that the target policy plays.
SELECT context, action, value AS probability, from_heading
FROM ({{ entries(ref("raw_target_entries")) }})
WHERE value > 0
