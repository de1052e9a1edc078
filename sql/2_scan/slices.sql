-- One row per stretch of the period inside one window and one μ version. Windows count from
-- the first that holds a row, and version is NULL before the first one starts.
WITH held AS (
    SELECT min(slice) AS first, max(slice) AS last FROM cell_groups
),
starts AS (
    SELECT version, coalesce(valid_from, -9223372036854775807) AS valid_from FROM versions
)
SELECT
    row_number() OVER (ORDER BY slice)::INTEGER AS slice_id,
    dense_rank() OVER (ORDER BY window_start)::INTEGER AS window_id,
    slice, window_start, window_end, version,
    (version - 1) * (SELECT count(*) FROM pairs) AS mean_offset
FROM (FROM cuts, held WHERE window_end > held.first AND window_start <= held.last) AS kept
ASOF LEFT JOIN starts ON kept.slice >= starts.valid_from
