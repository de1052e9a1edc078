{% from "macros/rows.sql" import all_typed_rows, rounds_counted with context %}
-- One row per file, policy as logged, and hour in which it has rows. An hour is named by its first tick.
SELECT
    path, policy_0, tick - tick % 3600000000 AS hour,
    sum({{ rounds_counted() if settings.trials else "weight" }}) AS weight
FROM ({{ all_typed_rows(layouts, true) }})
WHERE tick IS NOT NULL
GROUP BY path, policy_0, tick - tick % 3600000000
