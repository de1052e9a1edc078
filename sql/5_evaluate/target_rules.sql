-- @table
{% from "macros/labels.sql" import object_label with context %}
-- One row per rule of the target and action that it ranks.
SELECT rule_id, min(rank) AS rank, {{ object_label("action") }} AS action
FROM {{ ref("raw_target_rules") }}
GROUP BY ALL
