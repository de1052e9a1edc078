-- The share of the latest held-out plays that went to actions which no earlier round played. The
-- last window may hold only a few rounds, so the latest are the last twentieth.
WITH plays AS (
    SELECT
        rounds, held_out,
        bool_or(NOT held_out) OVER (PARTITION BY action_id) AS seen,
        sum(rounds) OVER (ORDER BY window_id) > 0.95 * sum(rounds) OVER () AS is_latest
    FROM {{ ref("action_windows") }}
    JOIN {{ ref("held_out_windows") }} USING (window_id)
)
SELECT coalesce(sum(rounds) FILTER (NOT seen) / sum(rounds), 0) AS unseen
FROM plays
WHERE is_latest AND held_out
