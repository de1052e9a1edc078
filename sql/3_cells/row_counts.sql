-- @table
-- Rows in the period by batch, policy, segment, window and fault.
SELECT batch, policy_id, segment_id, window_id, fault, sum(rounds)::BIGINT AS rounds
FROM (SELECT batch, policy_id, segment_id, slice_id, fault, sum(rounds) AS rounds FROM {{ ref("judged_cells") }} GROUP BY ALL)
LEFT JOIN {{ ref("slices") }} USING (slice_id)
GROUP BY ALL
