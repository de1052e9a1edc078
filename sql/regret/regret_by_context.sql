{% from "macros/regret.sql" import regret_columns %}
-- One row per policy and context. The best action is as of the last μ version that it met there.
WITH totals AS (
    SELECT
        policy, context, context_id, max(version) AS version,
        {{ regret_columns(settings.comparator) }}
    FROM segment_contexts
    GROUP BY ALL
)
SELECT
    totals.* EXCLUDE (context_id, version),
    rounds / sum(rounds) OVER (PARTITION BY policy) AS share,
    best_action
FROM totals
ASOF JOIN best_actions USING (context_id, version)
ORDER BY policy, totals.context
