-- The policies whose estimated regret is not distinguishable from noise.
SELECT policy_id
FROM (SELECT policy, fsum(noise_floor) AS noise_floor FROM {{ ref("noise_floors") }} GROUP BY policy)
JOIN (SELECT policy, policy_id, fsum(regret) AS regret FROM {{ ref("segment_windows") }} GROUP BY ALL)
    USING (policy)
WHERE noise_floor >= regret / 2
