-- One row per chosen policy and run of `step` windows in which it played.
WITH mismatched AS (
    SELECT DISTINCT policy, a::INTEGER AS window_id, b::INTEGER AS earlier
    FROM comparisons
    WHERE dimension = 'window' AND mix_status = 'mismatched'
),
played AS (
    SELECT *, lag(window_id) OVER (PARTITION BY policy ORDER BY window_id) AS earlier
    FROM regret_by_window
    WHERE policy IN {{ policies | literal }}
)
SELECT
    policy,
    (window_id - 1) // {{ step }} AS bucket,
    min(window_id) AS first_window,
    max(window_id) AS last_window,
    fsum(regret) / sum(rounds) AS avg_regret,
    max(cumulative_regret) AS cumulative_regret,
    count(mismatched.policy) > 0 AS mix_moved
FROM played
LEFT JOIN mismatched USING (policy, window_id, earlier)
GROUP BY ALL
ORDER BY policy, bucket
