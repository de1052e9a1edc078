-- @table work
{% from "macros/period.sql" import in_period %}
-- One row per policy, segment, window and bin of a feature: what the mix verdict tests.
{% if feature_count_files %}
SELECT
    policy_id, segment_id, window_id, feature, bin,
    sum(rounds)::BIGINT AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
FROM (
    FROM read_parquet({{ feature_count_files | file_list }}, hive_partitioning = false)
    WHERE {{ in_period("slice", timeline) }}
) AS counted
JOIN {{ ref("group_keys") }} USING ({{ log.group_keys | join(", ") }})
JOIN {{ ref("feature_bins") }} USING (bin_id)
ASOF JOIN {{ ref("slices") }} AS slices ON counted.slice >= slices.slice
WHERE policy_id IS NOT NULL AND segment_id IS NOT NULL
GROUP BY policy_id, segment_id, window_id, feature, bin, bin_id
{% else %}
SELECT
    0::SMALLINT AS policy_id, 0::SMALLINT AS segment_id, 0 AS window_id, '' AS feature, '' AS bin,
    0::BIGINT AS rounds, 0e0 AS weight, 0e0 AS weight_w2
WHERE false
{% endif %}
