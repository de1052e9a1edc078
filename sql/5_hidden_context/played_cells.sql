-- One row per policy, window and pair. Segments are pooled, since a policy may choose by them.
SELECT
    policy_id AS policy, window_id AS window, pairs.context_id AS context, action_id AS action,
    sum(rounds)::DOUBLE AS rounds,
    {% for name in ("weight", "reward_sum", "weight_w2", "reward_sum_w2", "reward_squares_w2") %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
    fsum(mu_sum) / fsum(weight) AS mu,
    fsum(regret) AS regret
FROM {{ ref("scored_cells") }}
JOIN (
    FROM {{ ref("pairs") }} JOIN {{ ref("tested_contexts") }} USING (context_id) WHERE is_tested
) AS pairs USING (pair_id)
GROUP BY ALL
ORDER BY 1, 2, 3, 4
