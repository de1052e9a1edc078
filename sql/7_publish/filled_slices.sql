-- The slices that hold a row of the log, in order.
SELECT slice_id, slice, window_id
FROM {{ ref("slices") }}
SEMI JOIN {{ ref("slice_keys") }} USING (slice_id)
ORDER BY slice
