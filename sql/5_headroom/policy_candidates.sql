-- @table main
-- One row per policy and candidate, in a log with propensities.
SELECT
    policy, candidate, rounds, logged_value, gain, gain_low, gain_high, at_least,
    reliable, proven, settled, more_rounds, reason
FROM {{ ref("candidate_gains") }}
JOIN {{ ref("policies") }} USING (policy_id)
ORDER BY policy, place
