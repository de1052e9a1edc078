-- One row per policy, with its weight in the windows in which it played and the test behind its trend.
WITH played AS (
    SELECT
        policy, min(window_start) AS starts_at, max(window_end) AS ends_at,
        list(window_id) AS windows, list(weight) AS weights
    FROM {{ ref("regret_by_window") }}
    GROUP BY policy
),
moves AS (
    SELECT policy, mix_status AS trend_mix, trend_test
    FROM {{ ref("trends") }} AS trend_test
    WHERE segment IS NULL
)
SELECT *, total_reward / weight AS avg_reward
FROM {{ ref("regret_by_policy") }}
JOIN played USING (policy)
LEFT JOIN moves USING (policy)
