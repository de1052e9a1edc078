{% from "macros/rows.sql" import all_typed_rows, rounds_counted with context %}
-- One row per file: the rounds that its rows count, under --trials.
SELECT path, sum({{ rounds_counted() }})::BIGINT AS rounds
FROM ({{ all_typed_rows(layouts, true) }})
GROUP BY path
