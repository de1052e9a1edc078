-- @table work
{% set week = timeline.seasons[-1] if timeline.seasons else "NULL" %}
-- The last four spans of windows: weeks where there are two weeks of days or hours, and otherwise quarters.
WITH sizes AS (
    SELECT
        min(window_id) AS first, max(window_id) AS last,
        CASE WHEN count(*) >= 2 * {{ week }} THEN {{ week }} ELSE ceil(count(*) / 4)::BIGINT END AS span
    FROM {{ ref("windows") }}
    HAVING count(*) > 1
)
SELECT greatest(last - (back + 1) * span + 1, first) AS first_window, last - back * span AS last_window
FROM sizes, range(4) AS steps(back)
WHERE last_window >= first
ORDER BY first_window
