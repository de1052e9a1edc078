{% from "macros/advice.sql" import propensity_totals with context %}
-- One row per rule and action: all that the learner sees without --feature.
SELECT rule_id, action_id, any_value(action) AS action, {{ propensity_totals() }}
FROM {{ ref("rule_cells") }}
WHERE has_propensity AND NOT held_out
GROUP BY ALL
ORDER BY rule_id, action_id
