-- @table main
{% from "macros/advice.sql" import first_held_out with context %}
-- One row per policy, in a log with propensities.
SELECT
    policy,
    {{ first_held_out() }} AS held_out_from,
    rounds, logged_value, gain, gain_low, gain_high, reliable, proven, more_rounds, reason, settled
FROM {{ ref("group_gains") }}
WHERE segment IS NULL
ORDER BY policy
