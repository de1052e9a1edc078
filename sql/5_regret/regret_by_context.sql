-- @table main
{% from "macros/regret.sql" import regret_columns with context %}
-- One row per policy and context. The best action is as of the last μ version that it met there.
WITH totals AS (
    SELECT
        policy, context, context_id, max(version) AS version,
        {{ regret_columns() }}, fsum(weight) AS weight
    FROM {{ ref("segment_contexts") }}
    GROUP BY ALL
)
SELECT
    totals.* EXCLUDE (context_id, version, weight),
    weight / fsum(weight) OVER (PARTITION BY policy) AS share,
    best_action,
    weight
FROM totals
ASOF JOIN {{ ref(oracle.best_actions) }} USING (context_id, version)
ORDER BY policy, totals.context
