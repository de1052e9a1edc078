-- @table lookup
-- One row per stretch of the period between two cuts. Windows count from the first that holds a
-- row. supplied_version is NULL before the μ table's first version starts, and 1 without a table.
WITH held AS (
    SELECT min(slice) AS first, max(slice) AS last FROM {{ ref("raw_slices") }} WHERE in_period
),
starts AS (
    SELECT version, coalesce(valid_from, -9223372036854775807) AS valid_from
    FROM {{ ref("supplied_versions") }}
)
SELECT
    row_number() OVER (ORDER BY slice)::INTEGER AS slice_id,
    dense_rank() OVER (ORDER BY window_start)::INTEGER AS window_id,
    slice, window_start, window_end, version AS supplied_version
FROM (FROM {{ ref("cuts") }}, held WHERE window_end > held.first AND window_start <= held.last) AS kept
ASOF LEFT JOIN starts ON kept.slice >= starts.valid_from
