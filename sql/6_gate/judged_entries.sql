-- @table
{% set low, high = settings.reward_bounds %}
-- One row per entry of the μ table, with its first problem if it has one.
WITH conflicts AS (
    SELECT valid_from AS since, context AS in_context, action AS of_action
    FROM {{ ref("oracle_entries") }}
    GROUP BY ALL
    HAVING min(mu) < max(mu) FILTER (isfinite(mu))
)
SELECT
    entries.*,
    CASE
        WHEN context IS NULL OR action IS NULL THEN 'blank'
        WHEN valid_from IS NULL AND (SELECT count(valid_from_text) FROM {{ ref("oracle_entries") }}) > 0 THEN 'undated'
        WHEN NOT coalesce(isfinite(mu), false) THEN 'unreadable'
        WHEN mu NOT BETWEEN {{ low | literal }} AND {{ high | literal }} THEN 'out_of_bounds'
        WHEN of_action IS NOT NULL THEN 'conflict'
    END AS problem
FROM {{ ref("oracle_entries") }} AS entries
LEFT JOIN conflicts ON since IS NOT DISTINCT FROM valid_from AND in_context = context AND of_action = action
