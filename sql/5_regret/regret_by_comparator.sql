-- @table main
{% set hidden = "Not identified: a policy chose by something that affects reward and is not in the context." %}
-- One row per policy and comparator.
WITH figures AS (
    SELECT
        policy, comparator, rounds, weight, regret,
        CASE WHEN noise_floor >= regret / 2
            THEN 'Not distinguishable from noise: the noise floor reaches half of it.'
            ELSE {{ oracle.caveat | literal }}
        END AS caveat
    FROM {{ ref("regret_by_policy") }}
    {# The other comparators would show one item in every position. #}
    {% if not settings.slate %}
    UNION ALL
    SELECT
        policy, restricted.comparator, rounds, weight, regret - own_regret,
        CASE WHEN own_regret IS NULL
            THEN 'Undefined: no one action has a μ in all of the contexts that it would serve.'
            ELSE {{ ("A weaker comparator than the oracle, so this can be negative." ~ oracle.basis) | literal }}
        END
    {% if oracle.has_table %}
    FROM {{ ref("restricted_regrets") }} AS restricted
    {% else %}
    FROM (SELECT policy, 'best_fixed_action' AS comparator, NULL::DOUBLE AS own_regret FROM {{ ref("policies") }}) AS restricted
    {% endif %}
    JOIN {{ ref("regret_by_policy") }} USING (policy)
    UNION ALL
    SELECT
        policy, 'max_empirical_mean', rounds, weight, best_observed_reward - total_reward,
        'Biased upward, badly so on sparse logs: the best observed mean is partly luck.'
    FROM {{ ref("regret_by_policy") }}
    JOIN {{ ref("policies") }} USING (policy)
    JOIN {{ ref("best_observed") }} USING (policy_id)
    {% endif %}
)
SELECT
    policy, comparator, rounds, regret, regret / weight AS avg_regret,
    CASE WHEN distorts AND regret IS NOT NULL THEN {{ hidden | literal }} ELSE caveat END AS caveat,
    weight
FROM figures
JOIN {{ ref("hidden_context") }} USING (policy)
ORDER BY policy, comparator
