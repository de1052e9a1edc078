-- Scored rounds by μ version, window and pair, with the policies pooled. A slice is just such
-- a version and window.
SELECT
    slice_id,
    pair_id,
    fsum(weight) AS rounds,
    fsum(reward_sum) AS reward_sum,
    fsum(reward_squares) AS reward_squares
FROM {{ ref("cells") }}
WHERE slice_id BETWEEN {{ first_slice }} AND {{ last_slice }}
GROUP BY ALL
