{% from "macros/judged.sql" import judged_rows with context %}
-- The lowest and highest reward in some files.
SELECT min(reward) AS low, max(reward) AS high FROM ({{ judged_rows(layouts) }}) WHERE isfinite(reward)
