{% from "macros/labels.sql" import label %}
{% from "macros/rows.sql" import all_typed_rows with context %}
-- Run by DuckDB: each spelling of a policy, with its label.
SELECT policy_0 AS spelling, {{ label("policy_0") }} AS name
FROM (SELECT DISTINCT policy_0 FROM ({{ all_typed_rows(layouts, true) }}))
ORDER BY spelling
