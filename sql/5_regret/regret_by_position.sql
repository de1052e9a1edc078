-- @table main
{% from "macros/regret.sql" import regret_columns with context %}
-- One row per policy and position of a slate.
SELECT
    policy, position::INTEGER AS position,
    {{ regret_columns() }},
    fsum(regret - order_regret) AS item_regret,
    fsum(order_regret) AS order_regret,
    fsum(reward_sum) / fsum(weight) AS mean_reward,
    fsum(weight) AS weight
FROM {{ ref("position_totals") }}
JOIN {{ ref("policies") }} USING (policy_id)
GROUP BY policy, position
ORDER BY policy, position
