-- One row per policy, segment, window, μ version and context: all that comparisons need.
SELECT
    policy_id, segment_id, window_id, version, context_id,
    sum(rounds)::BIGINT AS rounds,
    fsum(rounds * gap) AS regret,
    fsum(rounds * gap * gap) AS gap_squares,
    fsum(reward_sum) AS reward_sum,
    fsum(reward_squares) AS reward_squares,
    sum(rounds) * any_value(mu_star) AS best_reward,
    sum(CASE WHEN gap = 0 THEN rounds ELSE 0 END)::BIGINT AS optimal_rounds
FROM scored_cells
WHERE slice_id BETWEEN {{ first_slice }} AND {{ last_slice }}
GROUP BY ALL
