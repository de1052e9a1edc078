SELECT policy, context, action, action AS best_action, rounds, 0e0 AS weight, regret
FROM main.regret_by_action
WHERE false
