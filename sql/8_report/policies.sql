-- One row per policy, with the stretch of time in which it played and the test behind its trend.
-- windows_after counts the rounds of all later windows, in windows of the average size.
WITH played AS (
    SELECT
        policy, min(window_start) AS starts_at, max(window_end) AS ends_at, max(window_id) AS window_id
    FROM {{ ref("regret_by_window") }}
    GROUP BY policy
),
later AS (
    SELECT
        window_id,
        (sum(sum(rounds)) OVER (ORDER BY window_id DESC) - sum(rounds)) / avg(sum(rounds)) OVER ()
            AS windows_after
    FROM {{ ref("regret_by_window") }}
    GROUP BY window_id
),
moves AS (
    SELECT policy, mix_status AS trend_mix, trend_test
    FROM {{ ref("trends") }} AS trend_test
    WHERE segment IS NULL
)
SELECT *, total_reward / weight AS avg_reward
FROM {{ ref("regret_by_policy") }}
JOIN played USING (policy)
JOIN later USING (window_id)
LEFT JOIN moves USING (policy)
