-- The strata by unit. Without weights, the sums that are left out equal others.
SELECT
    policy_id, segment_id, window_id, {{ stratum | join(", ") }}, unit,
    rounds::DOUBLE AS rounds, regret, reward_sum, gap_squares_w2, reward_squares_w2,
    {{ "weight, weight_w2, regret_w2, reward_sum_w2" if weighted }}
FROM {{ ref("unit_rounds") }}
