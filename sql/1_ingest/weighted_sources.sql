{% from "macros/entries.sql" import entries %}
-- The mixes or target policies that give something a weight.
SELECT DISTINCT source FROM ({{ entries(ref(table)) }}) WHERE value > 0
