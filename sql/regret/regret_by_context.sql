{% from "macros/regret.sql" import regret_columns %}
-- One row per policy and context. The best action is that of the last μ version it met there.
WITH totals AS (
    SELECT
        policy, context, context_id, max(version) AS version,
        {{ regret_columns(settings.comparator) }}
    FROM segment_contexts
    GROUP BY ALL
),
best AS (
    SELECT version, context_id, min(pair_id) AS pair_id FROM work.means WHERE gap = 0 GROUP BY ALL
)
SELECT
    totals.* EXCLUDE (context_id, version),
    rounds / sum(rounds) OVER (PARTITION BY policy) AS share,
    action AS best_action
FROM totals
JOIN best USING (version, context_id)
JOIN pairs USING (pair_id)
ORDER BY policy, totals.context
