-- @table
-- One row per policy, scope (a segment, or -1 for all) and pair that is logged or that the target plays.
WITH met AS (
    SELECT policy_id, coalesce(segment_id, -1) AS scope, situation, fsum(weight) AS weight
    FROM {{ ref("target_rounds") }}
    GROUP BY policy_id, situation, ROLLUP (segment_id)
),
chosen AS (
    SELECT policy_id, scope, context_id, action, fsum(weight * target) AS chosen
    FROM met
    JOIN {{ ref("target_choices") }} USING (situation)
    GROUP BY ALL
),
logged AS (
    SELECT
        policy_id, coalesce(segment_id, -1) AS scope, context_id, action,
        round(fsum(times)) AS rounds,
        fsum(weight) AS weight,
        fsum(weight * reward) AS reward_sum,
        fsum(target * (weight / propensity - times)) AS stands_for
    FROM {{ ref("judged_target_rounds") }}
    GROUP BY policy_id, context_id, action, ROLLUP (segment_id)
)
SELECT
    policy_id, scope, context_id, action,
    {% for name in ("chosen", "rounds", "weight", "reward_sum", "stands_for") %}
    coalesce({{ name }}, 0) AS {{ name }},
    {% endfor %}
FROM logged
FULL JOIN chosen USING (policy_id, scope, context_id, action)
