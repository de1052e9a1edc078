-- One row per policy and stratum of a published run.
SELECT
    policy, {{ "segment" if by_segment else "NULL" }} AS stratum_segment, context,
    fsum(weight) AS rounds,
    fsum(regret) AS gap_sum,
    fsum(gap_squares) AS gap_squares,
    fsum(reward_sum) AS reward_sum,
    fsum(reward_squares) AS reward_squares
FROM {{ ref("labelled_strata") }}
GROUP BY ALL
ORDER BY ALL
