{% from "macros/regret.sql" import telling_versions %}
-- One row per context and μ version that tells its actions apart. A tie goes to the first label.
SELECT version, context_id, min(action) AS best_action
FROM work.means
JOIN ({{ telling_versions("work.means", "context_id") }}) USING (version, context_id)
JOIN pairs USING (pair_id, context_id)
WHERE gap = 0
GROUP BY ALL
