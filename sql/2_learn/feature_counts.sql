-- @table work
-- One row per policy, segment, window and bin of a feature: what the mix verdict tests.
SELECT
    policy_id, segment_id, window_id, feature, bin,
    sum(rounds)::BIGINT AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
FROM {{ ref("raw_bins") }}
JOIN {{ ref("group_keys") }} USING (group_code)
JOIN {{ ref("feature_bins") }} USING (bin_id)
JOIN {{ ref("slice_keys") }} USING (slice_code)
JOIN {{ ref("slices") }} USING (slice_id)
WHERE policy_id IS NOT NULL AND segment_id IS NOT NULL AND NOT leaks
GROUP BY policy_id, segment_id, window_id, feature, bin, bin_id
