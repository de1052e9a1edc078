-- @table
{% from "macros/labels.sql" import label with context %}
-- One row per rule of the target and action that it ranks.
SELECT rule_id, min(rank) AS rank, {{ label("action") }} AS action
FROM {{ ref("raw_target_rules") }}
GROUP BY ALL
