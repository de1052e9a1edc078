-- @table main
{% set low, high = settings.reward_bounds %}
-- One row per policy, context and action played. The UCB is Hoeffding's bound.
WITH plays AS (
    SELECT
        policy_id, pair_id,
        sum(rounds)::BIGINT AS rounds,
        fsum(regret) AS regret,
        fsum(weight) AS total_weight,
        -- A μ that never changes is shown as it was given, without rounding error.
        CASE WHEN min(mu) = max(mu) THEN min(mu) ELSE fsum(mu_sum) / total_weight END AS mu,
        fsum(reward_sum) / total_weight AS mean_reward,
        total_weight / fsum(weight_w2) * total_weight AS effective_rounds
    FROM {{ ref("action_totals") }}
    LEFT JOIN {{ ref("means") }} USING (version, pair_id)
    GROUP BY policy_id, pair_id
)
SELECT
    policy, context, action,
    {{ settings.comparator | literal }} AS comparator,
    rounds, regret, regret / total_weight AS avg_regret,
    mu, regret / total_weight AS gap, mean_reward,
    mean_reward + {{ (high - low) | literal }}
        * sqrt(ln(2 / (1 - {{ settings.confidence | literal }})) / (2 * effective_rounds)) AS ucb,
    total_weight AS weight
FROM plays
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("pairs") }} USING (pair_id)
ORDER BY policy_id, pair_id
