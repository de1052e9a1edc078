-- @table main
-- One row per policy and rule of the suggested policy, the largest gains first.
WITH played AS (
    SELECT policy_id, rule_id, action, fsum(weight) AS weight
    FROM {{ ref("rule_cells") }}
    WHERE held_out AND has_propensity
    GROUP BY ALL
),
habits AS (
    SELECT
        policy_id, rule_id,
        first(action ORDER BY weight DESC, action) AS logged_action,
        fsum(weight) / fsum(fsum(weight)) OVER (PARTITION BY policy_id) AS share
    FROM played
    GROUP BY policy_id, rule_id
),
advice AS (
    SELECT rule_id, min_by(action, rank) AS action
    FROM (
        SELECT rule_id, generate_subscripts(ranking, 1) AS rank, unnest(ranking) AS action
        FROM {{ ref("rankings") }}
    )
    JOIN {{ ref("action_spans") }} USING (action)
    WHERE NOT gone
    GROUP BY rule_id
)
SELECT policy, context, share, logged_action, action, gain, gain_low, gain_high
FROM {{ ref("rule_gains") }}
JOIN habits USING (policy_id, rule_id)
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("rules") }} USING (rule_id)
JOIN advice USING (rule_id)
SEMI JOIN {{ ref("kept_rules") }} USING (rule_id)
ORDER BY policy, gain DESC, context
