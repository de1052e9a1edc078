-- One row per policy and segment, and one with no segment for the whole policy.
SELECT
    policy_id, policy, segment_id, segment,
    sum(rounds)::BIGINT AS all_rows,
    coalesce(sum(rounds) FILTER (held_out), 0)::BIGINT AS held_out_rows,
    coalesce(sum(rounds) FILTER (held_out AND has_propensity), 0)::BIGINT AS usable_rows,
    coalesce(sum(rounds) FILTER (has_propensity), 0)::BIGINT AS rows_with_propensity
FROM {{ ref("group_windows") }}
JOIN {{ ref("held_out_windows") }} USING (window_id)
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("segments") }} USING (segment_id)
GROUP BY GROUPING SETS ((policy_id, policy), (policy_id, policy, segment_id, segment))
ORDER BY ALL
