-- @table
-- One row per slice as scanned. Cached rounds may be cut more finely than this run needs.
SELECT slice_code, logged.slice, slice_id
FROM (FROM {{ ref("raw_slices") }} WHERE in_period) AS logged
ASOF JOIN {{ ref("slices") }} AS slices ON logged.slice >= slices.slice
