-- @table main
-- One row per policy and rule of the suggested policy, the largest gains first.
WITH habits AS (
    SELECT
        policy_id, rule_id,
        first(action ORDER BY weight DESC, action) AS logged_action,
        fsum(weight) / fsum(fsum(weight)) OVER (PARTITION BY policy_id) AS share
    FROM {{ ref("held_out_plays") }}
    JOIN {{ ref("actions") }} USING (action_id)
    GROUP BY policy_id, rule_id
)
SELECT policy, context, share, logged_action, ranking[1] AS action, gain, gain_low, gain_high
FROM {{ ref("rule_gains") }}
JOIN habits USING (policy_id, rule_id)
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("rules") }} USING (rule_id)
JOIN {{ ref("rankings") }} USING (rule_id)
SEMI JOIN {{ ref("kept_rules") }} USING (rule_id)
ORDER BY policy, gain DESC, context
