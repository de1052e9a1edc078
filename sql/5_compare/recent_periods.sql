-- @table work
-- The last four spans of windows: weeks where there are two weeks of days, and otherwise quarters.
WITH sizes AS (
    SELECT
        min(window_id) AS first, max(window_id) AS last,
        CASE WHEN {{ timeline.window_size | literal }} = '1d' AND count(*) >= 14
            THEN 7
            ELSE ceil(count(*) / 4)::BIGINT
        END AS span
    FROM {{ ref("windows") }}
    HAVING count(*) > 1
)
SELECT greatest(last - (back + 1) * span + 1, first) AS first_window, last - back * span AS last_window
FROM sizes, range(4) AS steps(back)
WHERE last_window >= first
ORDER BY first_window
