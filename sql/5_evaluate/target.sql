-- @table
{% from "macros/labels.sql" import with_logged_actions with context %}
-- One row per scored context and action that the target policy may play there.
WITH played AS (
    SELECT context_id, context, action
    FROM {{ ref("pairs") }}
    WHERE pair_id IN (SELECT pair_id FROM {{ ref("evaluated_pairs") }})
),
contexts AS (
    SELECT DISTINCT context_id, context FROM played
),
probabilities AS (
    {% if settings.target == "uniform" %}
    SELECT context, action, 1 / count(*) OVER (PARTITION BY context) AS probability
    FROM contexts, (SELECT DISTINCT action FROM played)
    {% else %}
    {{ with_logged_actions(ref("target_entries")) }}
    {% endif %}
)
SELECT
    context_id, context, action,
    fsum(probability) OVER (PARTITION BY context) AS total,
    probability / total AS target
FROM contexts
LEFT JOIN probabilities USING (context)
