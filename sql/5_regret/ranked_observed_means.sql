-- @view
-- One row per stationary period and pair: its mean logged reward, with the policies pooled.
SELECT period, context_id, action, reward_sum / weight AS best_observed, -best_observed AS rank
FROM {{ ref("observed_totals") }}
JOIN {{ ref("pairs") }} USING (pair_id)
