-- @table
{% from "macros/entries.sql" import entries %}
-- One row per reference mix and context that it weighs.
SELECT source AS mix, context, value AS weight
FROM ({{ entries(ref("raw_mix_entries")) }})
WHERE value > 0
