-- The strata summed over contexts.
SELECT policy, segment, totals.*
FROM (
    SELECT
        policy_id, segment_id, window_id, version,
        sum(rounds)::BIGINT AS rounds,
        fsum(regret) AS regret,
        fsum(reward_sum) AS reward_sum,
        fsum(best_reward) AS best_reward,
        sum(optimal_rounds)::BIGINT AS optimal_rounds
    FROM work.strata
    GROUP BY ALL
) AS totals
JOIN work.policies USING (policy_id)
JOIN work.segments USING (segment_id)
