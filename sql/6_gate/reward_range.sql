{% from "macros/judged.sql" import judged_rows with context %}
-- The lowest and highest reward in those of some files that have one out of bounds.
SELECT min(low) AS low, max(high) AS high, count(*) AS files
FROM (
    SELECT min(reward) AS low, max(reward) AS high
    FROM ({{ judged_rows(layouts) }})
    WHERE isfinite(reward)
    GROUP BY file
    HAVING bool_or(fault = {{ reward_bounds_fault }})
)
