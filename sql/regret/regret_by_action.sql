{% set low, high = settings.reward_bounds %}
-- One row per policy, context and action played. The UCB is Hoeffding's bound.
WITH plays AS (
    SELECT
        policy_id, pair_id,
        sum(rounds)::BIGINT AS rounds,
        fsum(rounds * gap) AS regret,
        -- A μ that never changes is shown as it was given, without rounding error.
        CASE WHEN min(mu) = max(mu) THEN min(mu) ELSE fsum(rounds * mu) / sum(rounds) END AS mu,
        fsum(reward_sum) / sum(rounds) AS mean_reward
    FROM (
        SELECT policy_id, mean_id, sum(rounds) AS rounds, fsum(reward_sum) AS reward_sum
        FROM scored_cells
        GROUP BY ALL
    )
    JOIN work.means USING (mean_id)
    GROUP BY ALL
)
SELECT
    policy, context, action,
    {{ settings.comparator | literal }} AS comparator,
    rounds, regret, regret / rounds AS avg_regret,
    mu, regret / rounds AS gap, mean_reward,
    mean_reward + {{ (high - low) | literal }}
        * sqrt(ln(2 / (1 - {{ settings.confidence | literal }})) / (2 * rounds)) AS ucb
FROM plays
JOIN work.policies USING (policy_id)
JOIN pairs USING (pair_id)
ORDER BY policy_id, pair_id
