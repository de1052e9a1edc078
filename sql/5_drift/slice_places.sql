SELECT window_id, window_start, window_end, coalesce(supplied_version, 0) AS version
FROM {{ ref("slices") }}
ORDER BY slice_id
