-- @table
{% from "macros/regret.sql" import telling_versions %}
-- One row per context and μ version that tells its actions apart. A tie goes to the first label.
SELECT version, context_id, min(action) AS best_action
FROM {{ ref("means") }}
JOIN ({{ telling_versions(ref("means"), "context_id") }}) USING (version, context_id)
JOIN {{ ref("pairs") }} USING (pair_id, context_id)
WHERE gap = 0
GROUP BY ALL
