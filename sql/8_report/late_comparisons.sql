-- Policies against each other in the recent period that starts with a window, and since a turn.
SELECT * EXCLUDE (reason, note)
FROM {{ ref("period_comparisons") }}
WHERE first_window = {{ first }} OR dimension = 'policy_since_turn'
