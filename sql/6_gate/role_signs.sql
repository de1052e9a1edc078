-- One row: what the rounds show of the columns that give the reward, the weight and the context.
WITH by_action AS (
    SELECT
        rounds,
        weight / rounds AS mean_weight,
        weight_w2 * rounds <= weight * weight * (1 + 1e-9) AS has_one_weight,
        reward_sum / weight AS mean_reward,
        reward_squares * weight <= reward_sum * reward_sum * (1 + 1e-9) AS has_one_reward
    FROM {{ ref("action_sums") }}
),

by_context AS (
    SELECT count(*) AS windows, any_value(window_id) AS window_id
    FROM {{ ref("context_windows") }}
    GROUP BY context_id
)

SELECT
    sum(rounds)::BIGINT AS rounds,
    count(*) AS actions,
    min(mean_reward) AS reward,
    bool_and(has_one_reward) AS action_fixes_reward,
    max(mean_reward) - min(mean_reward) > 1e-9 * max(abs(mean_reward)) AS rewards_differ,
    bool_and(has_one_weight) AND max(mean_weight) > 1.000001 * min(mean_weight) AS action_fixes_weight,
    (SELECT max(windows) = 1 AND count(DISTINCT window_id) > 2 FROM by_context) AS context_is_date
FROM by_action
