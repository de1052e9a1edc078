-- @table
-- The regret that each policy and segment would show if no action were better than another.
SELECT policy, segment, fsum(weight * noise_gap) AS noise_floor
FROM {{ ref("scored_cells") }}
JOIN {{ ref("noise_gaps") }} USING (version, pair_id)
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("segments") }} USING (segment_id)
GROUP BY ALL
