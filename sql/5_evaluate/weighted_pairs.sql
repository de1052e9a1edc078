{% set sums = [
    "weight", "reward_sum", "inverse", "reward_inverse",
    "weight_w2", "reward_sum_w2", "reward_squares_w2",
    "inverse_w2", "reward_inverse_w2", "reward_squares_inverse_w2",
    "inverse_squares", "reward_inverse_squares", "reward_squares_inverse_squares",
] %}
-- For one logging policy, overall (segment -1) and in each segment: one row per pair that was
-- logged or that the target plays. A pair that the model lacks gets its context's mean μ.
WITH logged AS (
    SELECT
        coalesce(segment_id, -1) AS scope, context_id, action,
        sum(rounds)::DOUBLE AS rounds,
        {% for name in sums %}
        fsum({{ name }}) AS {{ name }},
        {% endfor %}
        max(max_inverse) AS max_inverse
    FROM {{ ref("evaluated_pairs") }}
    JOIN {{ ref("pairs") }} USING (pair_id)
    WHERE policy_id = {{ policy_id }}
    GROUP BY GROUPING SETS ((context_id, action), (context_id, action, segment_id))
),
wanted AS (
    SELECT scope, context_id, action, target
    FROM (SELECT DISTINCT scope, context_id FROM logged)
    JOIN {{ ref("target") }} USING (context_id)
),
met AS (
    SELECT version, context_id, fsum(weight) AS weight
    FROM {{ ref("evaluated_pairs") }}
    JOIN {{ ref("pairs") }} USING (pair_id)
    WHERE policy_id = {{ policy_id }}
    GROUP BY ALL
),
model AS (
    SELECT context_id, action, fsum(weight * mu) / fsum(weight) AS mu
    FROM {{ ref("means") }}
    JOIN met USING (version, context_id)
    JOIN {{ ref("pairs") }} USING (pair_id, context_id)
    GROUP BY ALL
)
SELECT
    scope,
    context_id AS context,
    coalesce(target, 0) AS target,
    coalesce(model.mu, context_mu) AS model,
    {% for name in ["rounds", "max_inverse"] + sums %}
    coalesce({{ name }}, 0) AS {{ name }},
    {% endfor %}
FROM logged
FULL JOIN wanted USING (scope, context_id, action)
LEFT JOIN model USING (context_id, action)
JOIN (SELECT context_id, avg(mu) AS context_mu FROM model GROUP BY ALL) USING (context_id)
ORDER BY scope, context_id, action
