-- @table lookup
-- The ticks at which the catalogue changes.
SELECT DISTINCT unnest([valid_from, valid_until]) AS edition FROM {{ ref("catalogue_entries") }} ORDER BY edition
