-- @table
-- One row per context: of the actions still on offer, the one that most often scored best.
-- In slates, the one that the best slate most often had in that position.
SELECT version, context_id, first(best_action ORDER BY gone, weight DESC, best_action) AS best_action
FROM {{ ref("best_offer_totals") }}
LEFT JOIN {{ ref("action_spans") }} ON action = best_action
GROUP BY ALL
