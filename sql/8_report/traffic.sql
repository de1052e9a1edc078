-- One row per policy, with its weight in each window in which it played.
SELECT policy, map(list(window_id), list(weight)) AS weights
FROM {{ ref("regret_by_window") }}
GROUP BY policy
