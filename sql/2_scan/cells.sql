{% from "macros/faults.sql" import final_fault %}
-- The cells under integer keys, each with the reason that it is rejected, or 0.
WITH slices AS (
    SELECT logged.slice, slice_id, mean_offset
    FROM (SELECT DISTINCT slice FROM cell_groups) AS logged
    ASOF JOIN work.slices ON logged.slice >= slices.slice
)
SELECT
    batch, policy_id, segment_id, slice_id, pair.pair_id,
    {{ final_fault(settings.oracle) }} AS fault,
    rounds, {{ sums | join(", ") }}
FROM raw_cells
LEFT JOIN work.audience_keys AS audience USING ({{ audience_keys | join(", ") }})
LEFT JOIN work.pair_keys AS pair USING ({{ pair_keys | join(", ") }})
LEFT JOIN slices USING (slice)
LEFT JOIN work.means ON mean_id = mean_offset + pair.pair_id
