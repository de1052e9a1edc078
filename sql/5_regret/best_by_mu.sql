-- @table
{% from "macros/regret.sql" import informative_versions %}
-- One row per context and μ version that tells its actions apart: the best action that was still
-- on offer there at the end. A tie goes to the first label.
{% if settings.has_offers %}
WITH last_offered AS (
    SELECT context_id, action, max(window_id) < max(max(window_id)) OVER (PARTITION BY context_id) AS gone
    FROM {{ ref("offered_actions") }}
    GROUP BY context_id, action
)
{% endif %}
SELECT
    version, context_id,
    first(action ORDER BY coalesce(gone, {{ settings.has_offers | lower }}), gap, action) AS best_action
FROM {{ ref("means") }}
JOIN ({{ informative_versions(ref("means"), "context_id") }}) USING (version, context_id)
JOIN {{ ref("pairs") }} USING (pair_id, context_id)
{% if settings.has_offers %}
LEFT JOIN last_offered USING (context_id, action)
{% else %}
LEFT JOIN {{ ref("action_spans") }} USING (action)
{% endif %}
GROUP BY version, context_id
