-- @table main
-- One row per policy and candidate, in a log with propensities.
WITH starts AS (
    SELECT age, min(window_start) AS measured_from
    FROM {{ ref("windows") }}
    JOIN {{ ref("held_out_windows") }} USING (window_id)
    GROUP BY age
)
SELECT
    policy, candidate, rounds, logged_value, gain, gain_low, gain_high, at_least,
    reliable, proven, settled, more_rounds, reason, measured_from
FROM {{ ref("candidate_gains") }}
JOIN {{ ref("policies") }} USING (policy_id)
LEFT JOIN starts USING (age)
ORDER BY policy, place
