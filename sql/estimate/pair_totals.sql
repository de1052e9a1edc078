-- One row per version and logged pair, with the policies pooled.
SELECT
    version, pair_id, context_id AS context, action_id AS action,
    sum(rounds)::DOUBLE AS rounds,
    fsum(reward_sum) AS reward_sum,
    fsum(reward_squares) AS reward_squares
FROM cells
JOIN work.slices USING (slice_id)
JOIN pairs USING (pair_id)
WHERE fault = 0
GROUP BY ALL
ORDER BY version, pair_id
