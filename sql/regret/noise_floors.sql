-- The regret that each policy and segment would show if no action were better than another.
SELECT policy, segment, fsum(rounds * noise_gap) AS noise_floor
FROM scored_cells
JOIN noise_gaps USING (version, pair_id)
JOIN work.policies USING (policy_id)
JOIN work.segments USING (segment_id)
GROUP BY ALL
