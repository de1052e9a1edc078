SELECT first_window, last_window FROM {{ ref("recent_periods") }} ORDER BY first_window DESC
