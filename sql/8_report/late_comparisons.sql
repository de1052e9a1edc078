-- Policies against each other in the recent period that starts with a window.
SELECT * EXCLUDE (reason, note)
FROM {{ ref("period_comparisons") }}
WHERE first_window = {{ first }}
