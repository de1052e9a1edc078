-- @table
-- The strata summed over windows.
SELECT policy, segment, context, totals.*
FROM (
    SELECT
        policy_id, segment_id, context_id, version,
        sum(rounds)::BIGINT AS rounds,
        fsum(weight) AS weight,
        fsum(regret) AS regret,
        fsum(best_reward) AS best_reward
    FROM {{ ref("strata") }}
    GROUP BY ALL
) AS totals
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("segments") }} USING (segment_id)
JOIN {{ ref("context_ids") }} USING (context_id)
