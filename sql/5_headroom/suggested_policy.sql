-- @table main
{% from "macros/advice.sql" import first_held_out with context %}
-- One row per rule and rank: the policy that was tested, its rules in order of held-out gain.
WITH total AS (
    SELECT fsum(policy_weight)
    FROM (SELECT DISTINCT policy_id, policy_weight FROM {{ ref("rule_gains") }})
),
gains AS (
    SELECT rule_id, fsum(gain * policy_weight) / (FROM total) AS gain
    FROM {{ ref("rule_gains") }}
    GROUP BY rule_id
),
placed AS (
    SELECT
        row_number() OVER (ORDER BY coalesce(gain, 0) DESC, context)::INTEGER AS position,
        context, rule, ranking, gain
    FROM {{ ref("kept_rules") }}
    JOIN {{ ref("rules") }} USING (rule_id)
    JOIN {{ ref("rankings") }} USING (rule_id)
    LEFT JOIN gains USING (rule_id)
    -- Rules that were weighed by wrong propensities alone are no advice.
    WHERE {{ propensity_verdicts.values() | rejectattr("problem") | list | length }} > 0
)
SELECT
    position, context, rule,
    generate_subscripts(ranking, 1)::INTEGER AS rank, unnest(ranking) AS action, gain,
    {{ first_held_out() }} AS held_out_from
FROM placed
ORDER BY position, rank
