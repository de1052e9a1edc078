-- @table main
{% from "macros/regret.sql" import regret_columns with context %}
-- One row per policy and stationary period.
SELECT
    policy, period, first_window, last_window, starts_at,
    {{ regret_columns() }}, fsum(weight) AS weight
FROM {{ ref("segment_windows") }}
JOIN {{ ref("window_periods") }} USING (window_id)
JOIN (SELECT * EXCLUDE (rounds) FROM {{ ref("stationary_periods") }}) USING (period)
GROUP BY ALL
ORDER BY policy, period
