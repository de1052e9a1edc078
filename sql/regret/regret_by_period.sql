{% from "macros/regret.sql" import regret_columns %}
-- One row per policy and stationary period.
SELECT
    policy, period, first_window, last_window, starts_at,
    {{ regret_columns(settings.comparator) }}
FROM segment_windows
JOIN window_periods USING (window_id)
JOIN (SELECT * EXCLUDE (rounds) FROM stationary_periods) USING (period)
GROUP BY ALL
ORDER BY policy, period
