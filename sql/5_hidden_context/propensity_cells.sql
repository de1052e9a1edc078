-- One row per policy, window and pair, over the rounds that have a usable propensity.
SELECT
    policy_id AS policy, window_id AS window, context_id AS context, action_id AS action,
    sum(rounds)::DOUBLE AS rounds,
    {% for name in ("weight", "reward_sum", "weight_w2", "reward_sum_w2", "reward_squares_w2") %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
    {% for name in ("propensity_sum", "propensity_sum_w2", "propensity_squares_w2", "reward_propensity", "inverse") %}
    fsum({{ name if has_propensities else "0e0" }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("cells") }}
JOIN {{ ref("slices") }} USING (slice_id)
JOIN {{ ref("pairs") }} USING (pair_id)
WHERE {{ "has_propensity" if has_propensities else "false" }}
    AND context_id IN (SELECT context_id FROM {{ ref("tested_contexts") }} WHERE is_tested)
GROUP BY ALL
ORDER BY policy_id, window_id, context_id, action_id
