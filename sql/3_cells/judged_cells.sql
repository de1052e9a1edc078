-- @table
{% from "macros/faults.sql" import final_fault with context %}
{% from "macros/sums.sql" import marks, sums with context %}
-- The cells of the period under integer keys, each with the reason that it is rejected, or 0.
SELECT
    batch, policy_id, segment_id, slice_id, pair.pair_id,
    {{ final_fault() }} AS fault,
    {{ marks | join(", ") }}, rounds, {{ sums | join(", ") }}
FROM {{ ref("raw_cells") }}
LEFT JOIN {{ ref("group_keys") }} AS groups USING ({{ log.group_keys | join(", ") }})
LEFT JOIN {{ ref("pair_keys") }} AS pair USING ({{ log.pair_keys | join(", ") }})
LEFT JOIN {{ ref("slice_keys") }} AS slices USING (slice)
{% if settings.oracle %}
LEFT JOIN {{ ref("means") }} ON mean_id = mean_offset + pair.pair_id
{% endif %}
WHERE in_period
