-- @table main
-- One row per run of windows with no detected change.
SELECT
    period,
    min(window_id) AS first_window,
    max(window_id) AS last_window,
    min(windows.window_start) AS starts_at,
    max(window_end) AS ends_at,
    coalesce(sum(rounds), 0)::BIGINT AS rounds
FROM {{ ref("window_periods") }}
JOIN {{ ref("windows") }} USING (window_id)
LEFT JOIN {{ ref("segment_windows") }} USING (window_id)
GROUP BY period
ORDER BY period
