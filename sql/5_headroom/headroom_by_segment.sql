-- @table main
{% from "macros/time.sql" import moment %}
-- One row per policy and segment, in a log with propensities.
SELECT
    policy, segment,
    {{ moment("CAST(" ~ held_out_from | literal ~ " AS BIGINT)", log.clock) }} AS held_out_from,
    rounds, logged_value, gain, gain_low, gain_high, reliable, proven, more_rounds, reason
FROM {{ ref("group_gains") }}
WHERE segment IS NOT NULL
ORDER BY policy, segment
