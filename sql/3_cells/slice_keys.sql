-- @table
-- One row per slice as scanned. Cached cells may be cut more finely than this run needs.
SELECT logged.slice, slices.* EXCLUDE (slice)
FROM (SELECT DISTINCT slice FROM {{ ref("cell_groups") }}) AS logged
ASOF JOIN {{ ref("versioned_slices") if settings.oracle else ref("slices") }} AS slices
    ON logged.slice >= slices.slice
