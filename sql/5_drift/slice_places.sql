SELECT window_id, window_start, coalesce(supplied_version, 0) AS version FROM {{ ref("slices") }} ORDER BY slice_id
