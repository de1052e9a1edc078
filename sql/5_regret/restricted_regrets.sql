-- @table
{% macro classed(source) -%}
    {% for class in policy_classes %}
    {{ "UNION ALL" if not loop.first }}
    SELECT
        {{ class.comparator | literal }} AS comparator,
        {{ class.label ~ "s.parts[" ~ class.position ~ "]" if class.label else "''" }} AS class,
        source.*
    FROM {{ source }} AS source
    JOIN {{ ref("context_ids") }} AS contexts USING (context_id)
    JOIN {{ ref("segments") }} USING (segment_id)
    {% endfor %}
{%- endmacro %}
-- One row per policy and restricted comparator, which plays one action in each class of rounds,
-- with that comparator's own regret against the oracle.
WITH met AS (
    SELECT
        policy_id, comparator, class, version, context_id,
        sum(rounds) AS rounds, fsum(weight) AS weight, fsum(best_reward) AS best_reward
    FROM ({{ classed(ref("segment_contexts")) }})
    GROUP BY ALL
),
classes AS (
    SELECT policy_id, comparator, class, sum(rounds) AS rounds, fsum(best_reward) AS best_reward
    FROM met
    GROUP BY ALL
),
choices AS (
    {% if settings.has_offers %}
    SELECT policy_id, comparator, class, action, sum(rounds) AS rounds, fsum(weight * mu) AS reward
    FROM ({{ classed(ref("offered_actions")) }})
    JOIN {{ ref("versioned_slices") }} USING (slice_id)
    JOIN {{ ref("action_means") }} USING (version, context_id, action)
    {% else %}
    SELECT policy_id, comparator, class, action_id, sum(rounds) AS rounds, fsum(weight * gap) AS regret
    FROM met
    JOIN {{ ref("means") }} USING (version, context_id)
    JOIN {{ ref("pairs") }} USING (pair_id)
    {% endif %}
    GROUP BY ALL
),
best_choices AS (
    -- Joining on rounds keeps the actions that were on offer in every round of the class.
    SELECT policy_id, comparator, class, min({{ "best_reward - reward" if settings.has_offers else "regret" }}) AS regret
    FROM classes
    LEFT JOIN choices USING (policy_id, comparator, class, rounds)
    GROUP BY ALL
)
SELECT policy, comparator, CASE WHEN count(regret) = count(*) THEN fsum(regret) END AS own_regret
FROM best_choices
JOIN {{ ref("policies") }} USING (policy_id)
GROUP BY ALL
