-- @table
{% set most_cells = 300000 %}
-- One row per policy, window and pair. Segments are pooled, since a policy may choose by them.
-- The tests take time by the cell, so a very wide log gives only its busiest contexts.
WITH played AS (
    SELECT
        policy_id, window_id, pairs.context_id, action_id,
        sum(rounds)::DOUBLE AS rounds,
        {% for name in ("weight", "reward_sum", "weight_w2", "reward_sum_w2", "reward_squares_w2") %}
        fsum({{ name }}) AS {{ name }},
        {% endfor %}
        fsum(mu_sum) / fsum(weight) AS mu,
        fsum(regret) AS regret
    FROM {{ ref("scored_cells") }}
    JOIN {{ ref("pairs") }} AS pairs USING (pair_id)
    GROUP BY ALL
),
by_policy AS (
    SELECT context_id, count(*) AS cells, sum(rounds) / sum(sum(rounds)) OVER (PARTITION BY policy_id) AS share
    FROM played
    GROUP BY policy_id, context_id
),
busiest AS (
    SELECT context_id
    FROM by_policy
    GROUP BY context_id
    QUALIFY sum(sum(cells)) OVER (ORDER BY max(share) DESC, context_id) - sum(cells) < {{ most_cells }}
)
SELECT * RENAME (policy_id AS policy, window_id AS "window", context_id AS context, action_id AS action)
FROM played
SEMI JOIN busiest USING (context_id)
ORDER BY 1, 2, 3, 4
