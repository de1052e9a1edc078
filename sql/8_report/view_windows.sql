-- One row per chosen policy, segment and span of windows: its totals, and its points for a chart.
-- A NULL segment stands for all of them. Each point covers `step` windows.
WITH spans(first_window, last_window, step) AS (
    VALUES {% for span in spans %}({{ span | join(", ") }}){{ ", " if not loop.last }}{% endfor %}

),
by_window AS (
    SELECT
        policy, segment, window_id,
        fsum(weight) AS weight, fsum(regret) AS regret, fsum(reward_sum) AS reward
    FROM {{ ref("labelled_strata") }}
    WHERE policy IN {{ policies | literal }}
    GROUP BY GROUPING SETS ((policy, window_id), (policy, segment, window_id))
),
points AS (
    SELECT
        policy, segment, first_window, last_window, (window_id - first_window) // step AS place,
        fsum(weight) AS weight, fsum(regret) AS regret, fsum(reward) AS reward
    FROM by_window
    JOIN spans ON window_id BETWEEN first_window AND last_window
    WHERE segment IS NULL OR list_contains({{ segments | literal }}, segment)
    GROUP BY ALL
)
SELECT
    policy, segment, first_window, last_window,
    fsum(weight) AS weight, fsum(regret) AS regret, fsum(reward) AS reward,
    list({'place': place, 'weight': weight, 'regret': regret, 'reward': reward}) AS points,
    coalesce(any_value(identified), true) AS identified
FROM points
LEFT JOIN (SELECT policy, segment, identified FROM {{ ref("regret_by_segment") }}) USING (policy, segment)
GROUP BY ALL
