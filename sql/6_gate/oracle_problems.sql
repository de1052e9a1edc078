-- @table
{% set low, high = settings.reward_bounds %}
-- One row per kind of problem in the μ table: how many entries have it, and the first.
WITH judged AS (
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
)
SELECT
    problem, count(*) OVER (PARTITION BY problem) AS entries,
    file, file_row, context, action, value_text, coalesce(valid_from_text, '') AS valid_from_text
FROM judged
WHERE problem IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY problem ORDER BY file, file_row, action) = 1
ORDER BY problem
