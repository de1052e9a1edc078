-- @table
-- One row per policy and restricted comparator, which plays one action in each class of rounds.
-- Regret against it is the policy's regret less its own, both against the oracle.
WITH classed AS (
    {% for class in policy_classes %}
    {{ "UNION ALL" if not loop.first }}
    SELECT
        policy, {{ class.comparator | literal }} AS comparator,
        {{ class.label ~ "s.parts[" ~ class.position ~ "]" if class.label else "''" }} AS class,
        version, context_id, sum(rounds) AS rounds, fsum(weight) AS weight
    FROM {{ ref("segment_contexts") }}
    JOIN {{ ref("context_ids") }} AS contexts USING (context_id)
    JOIN {{ ref("segments") }} USING (segment_id)
    GROUP BY ALL
    {% endfor %}
),
classes AS (
    SELECT policy, comparator, class, sum(rounds) AS rounds FROM classed GROUP BY ALL
),
choices AS (
    SELECT policy, comparator, class, action_id, sum(rounds) AS rounds, fsum(weight * gap) AS regret
    FROM classed
    JOIN {{ ref("means") }} USING (version, context_id)
    JOIN {{ ref("pairs") }} USING (pair_id)
    GROUP BY ALL
),
best_choices AS (
    -- Joining on rounds keeps the actions that were on offer in every round of the class.
    SELECT policy, comparator, class, min(regret) AS regret
    FROM classes
    LEFT JOIN choices USING (policy, comparator, class, rounds)
    GROUP BY ALL
)
SELECT policy, comparator, CASE WHEN count(regret) = count(*) THEN fsum(regret) END AS own_regret
FROM best_choices
GROUP BY ALL
