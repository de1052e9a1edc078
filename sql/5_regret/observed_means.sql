-- @table
-- One row per stationary period and pair: its mean logged reward, with the policies pooled.
SELECT period, context_id, action, fsum(reward_sum) / fsum(weight) AS mean_reward
FROM {{ ref("cells") }}
JOIN {{ ref("slices") }} USING (slice_id)
JOIN {{ ref("window_periods") }} USING (window_id)
JOIN {{ ref("pairs") }} USING (pair_id)
GROUP BY ALL
