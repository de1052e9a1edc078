-- @table
-- The strata summed over contexts.
SELECT policy, segment, totals.*
FROM (
    SELECT
        policy_id, segment_id, window_id, version,
        sum(rounds)::BIGINT AS rounds,
        fsum(weight) AS weight,
        fsum(regret) AS regret,
        fsum(reward_sum) AS reward_sum,
        fsum(best_reward) AS best_reward,
        fsum(optimal_weight) AS optimal_weight
    FROM {{ ref("strata") }}
    GROUP BY ALL
) AS totals
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("segments") }} USING (segment_id)
