-- One row per policy: what `history` keeps of a published run.
SELECT
    policy, comparator, rounds, regret, avg_regret, identified, total_reward,
    total_reward / weight AS avg_reward,
    headroom, headroom_low, headroom_high, period_start, period_end,
    latest_from, latest_until, latest_reward,
    coalesce(latest_verdict, 'unknown') AS latest_verdict, latest_rounds, latest_usual_reward,
    latest_weight, scored_until
FROM {{ ref("regret_by_policy") }}
JOIN (
    SELECT policy, min(window_start)::VARCHAR AS period_start, max(window_end)::VARCHAR AS period_end
    FROM {{ ref("regret_by_window") }}
    GROUP BY policy
) USING (policy)
LEFT JOIN {{ ref("headroom_figures") }} USING (policy)
LEFT JOIN {{ ref("latest_figures") }} USING (policy)
ORDER BY policy
