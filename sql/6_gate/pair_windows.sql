-- Scored rounds by μ version, window and pair, with the policies pooled. A slice is just such
-- a version and window.
SELECT
    slice_id,
    pair_id,
    sum(rounds)::DOUBLE AS rounds,
    fsum(reward_sum) AS reward_sum,
    fsum(reward_squares) AS reward_squares
FROM cells
WHERE fault = 0 AND slice_id BETWEEN {{ first_slice }} AND {{ last_slice }}
GROUP BY ALL
