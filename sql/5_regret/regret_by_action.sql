-- @table main
{% set low, high = settings.reward_bounds %}
-- One row per policy, context and action played. The UCB is Hoeffding's bound.
WITH steady AS (
    -- A μ that never changes is shown as it was given, without rounding error.
    SELECT pair_id, min(mu) AS given FROM {{ ref("means") }} GROUP BY pair_id HAVING given = max(mu)
)
SELECT
    policy, context, action,
    {{ settings.comparator | literal }} AS comparator,
    rounds, regret, regret / weight AS avg_regret,
    coalesce(given, mu_sum / weight) AS mu, regret / weight AS gap, reward_sum / weight AS mean_reward,
    mean_reward + {{ (high - low) | literal }}
        * sqrt(ln(2 / (1 - {{ settings.confidence | literal }})) / (2 * weight / weight_w2 * weight)) AS ucb,
    weight
FROM {{ ref("action_totals") }}
LEFT JOIN steady USING (pair_id)
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("pairs") }} USING (pair_id)
ORDER BY policy_id, pair_id
