-- For one logging policy: the entries of stats.importance.Choices, by scope.
SELECT
    scope,
    context_id AS context,
    chosen / fsum(weight) OVER (PARTITION BY scope) AS share,
    rounds, weight, reward_sum, stands_for
FROM {{ ref("scope_choices") }}
WHERE policy_id = {{ policy_id }}
ORDER BY scope, context_id, action
