-- @table work
-- One row per policy, context, action played and better action that was on offer in those rounds.
-- It is empty where every action is always on offer.
SELECT
    policy, context, action, best_action,
    sum(rounds)::BIGINT AS rounds, fsum(weight) AS weight, fsum(regret) AS regret
FROM {{ ref("scored_cells") }}
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("pairs") }} USING (pair_id)
WHERE {{ "regret > 0" if settings.has_offers else "false" }}
GROUP BY ALL
