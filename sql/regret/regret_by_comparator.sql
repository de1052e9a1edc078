{% set estimated = "" if settings.oracle else " It rests on μ estimated from these same logs." %}
-- One row per policy and comparator. A restricted comparator plays one action in each class of
-- rounds, so regret against it is the policy's regret less its own, both against the oracle.
WITH classed AS (
    {% for comparator, source, part in classes %}
    {{ "UNION ALL" if not loop.first }}
    SELECT
        policy, {{ comparator | literal }} AS comparator,
        {{ source ~ ".parts[" ~ part ~ "]" if source else "''" }} AS class,
        version, context_id, sum(rounds) AS rounds
    FROM segment_contexts
    JOIN work.contexts USING (context_id)
    JOIN work.segments USING (segment_id)
    GROUP BY ALL
    {% endfor %}
),
classes AS (
    SELECT policy, comparator, class, sum(rounds) AS rounds FROM classed GROUP BY ALL
),
choices AS (
    SELECT policy, comparator, class, action_id, sum(rounds) AS rounds, fsum(rounds * gap) AS regret
    FROM classed
    JOIN work.means USING (version, context_id)
    JOIN pairs USING (pair_id)
    GROUP BY ALL
),
best_choices AS (
    -- Joining on rounds keeps the actions that were on offer in every round of the class.
    SELECT policy, comparator, class, min(regret) AS regret
    FROM classes
    LEFT JOIN choices USING (policy, comparator, class, rounds)
    GROUP BY ALL
),
restricted AS (
    SELECT policy, comparator, CASE WHEN count(regret) = count(*) THEN fsum(regret) END AS regret
    FROM best_choices
    GROUP BY ALL
),
best_observed AS (
    SELECT context, max(mean_reward) AS mean_reward
    FROM (
        SELECT context, action, fsum(rounds * mean_reward) / sum(rounds) AS mean_reward
        FROM regret_by_action
        GROUP BY ALL
    )
    GROUP BY context
),
figures AS (
    SELECT
        policy, comparator, rounds, regret,
        {% if settings.oracle %}
        'Takes the μ table as exact.' AS caveat
        {% else %}
        CASE WHEN identified
            THEN 'Against the best policy that these logs can identify, so it tends to understate.'
            ELSE 'Not distinguishable from noise: the noise floor reaches half of it.'
        END AS caveat
        {% endif %}
    FROM regret_by_policy
    UNION ALL
    SELECT
        policy, restricted.comparator, rounds, regret_by_policy.regret - restricted.regret,
        CASE WHEN restricted.regret IS NULL
            THEN 'Undefined: no one action has a μ in all of the contexts that it would serve.'
            ELSE 'A weaker comparator than the oracle, so this can be negative.{{ estimated }}'
        END
    FROM restricted
    JOIN regret_by_policy USING (policy)
    UNION ALL
    SELECT
        policy, 'max_empirical_mean', rounds, best_reward - total_reward,
        'Biased upward, badly so on sparse logs: the best observed mean is partly luck.'
    FROM regret_by_policy
    JOIN (
        SELECT policy, fsum(rounds * mean_reward) AS best_reward
        FROM regret_by_context
        JOIN best_observed USING (context)
        GROUP BY policy
    ) USING (policy)
)
SELECT policy, comparator, rounds, regret, regret / rounds AS avg_regret, caveat
FROM figures
ORDER BY policy, comparator
