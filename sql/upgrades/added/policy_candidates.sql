SELECT
    '' AS policy, '' AS candidate, 0::BIGINT AS rounds, 0e0 AS logged_value,
    0e0 AS gain, 0e0 AS gain_low, 0e0 AS gain_high, 0e0 AS at_least,
    false AS reliable, false AS proven, false AS settled, 0::BIGINT AS more_rounds, '' AS reason,
    NULL AS measured_from
WHERE false
