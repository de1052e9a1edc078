-- The strata in a span of windows. Without weights, the sums that are left out equal others.
SELECT
    policy_id, segment_id, window_id, version, {{ stratum | join(", ") }},
    rounds::DOUBLE AS rounds, regret, reward_sum, best_reward, gap_squares_w2, reward_squares_w2,
    {{ "weight, weight_w2, regret_w2, reward_sum_w2" if weighted }}
FROM {{ ref("strata") }}
{{ "WHERE window_id BETWEEN " ~ windows | join(" AND ") if windows }}
