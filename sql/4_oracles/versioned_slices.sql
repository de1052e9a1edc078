-- @table lookup
-- The slices, each with the version of μ that scores it.
SELECT slices.*, version, (version - 1) * (SELECT count(*) FROM {{ ref("pairs") }}) AS mean_offset
FROM {{ ref("slices") }}
ASOF LEFT JOIN (
    SELECT version, coalesce(valid_from, -9223372036854775807) AS valid_from FROM {{ ref("versions") }}
) AS starts ON slices.slice >= starts.valid_from
