-- One row per stationary period, with the pair that moved most at its start.
WITH changes AS (
    SELECT
        window_id AS first_window, count(*) AS moved, min(kind) AS kind,
        first(
            {'context': context, 'action': action, 'before': mean_before, 'after': mean_after}
            ORDER BY abs(mean_after - mean_before) DESC, context, action
        ) AS largest
    FROM {{ ref("drift") }}
    GROUP BY ALL
)
FROM {{ ref("stationary_periods") }} LEFT JOIN changes USING (first_window) ORDER BY period
