{% from "macros/judged.sql" import judged_rows with context %}
-- Scored rounds by unit. A round without one stands alone.
SELECT
    policy_id, segment_id, window_id,
    CASE WHEN unit IS NULL THEN hash(path, file_row) ELSE hash(unit) END AS unit,
    count(*) AS rounds
FROM ({{ judged_rows(layouts) }})
WHERE fault = 0
GROUP BY ALL
