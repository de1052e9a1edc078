-- @table
{% set low, high = settings.reward_bounds %}
-- One row per entry of the μ table, with its first problem if it has one.
SELECT
    *,
    CASE
        WHEN context IS NULL OR action IS NULL THEN 'blank'
        WHEN valid_from IS NULL AND count(valid_from_text) OVER () > 0 THEN 'undated'
        WHEN NOT coalesce(isfinite(mu), false) THEN 'unreadable'
        WHEN mu NOT BETWEEN {{ low | literal }} AND {{ high | literal }} THEN 'out_of_bounds'
        WHEN min(mu) OVER pair < max(mu) FILTER (isfinite(mu)) OVER pair THEN 'conflict'
    END AS problem
FROM {{ ref("oracle_entries") }}
WINDOW pair AS (PARTITION BY valid_from, context, action)
