SELECT window_id, window_start, coalesce(version, 0) AS version FROM work.slices ORDER BY slice_id
