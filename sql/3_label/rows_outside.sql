-- The scanned rows that lie outside the period.
SELECT coalesce(sum(rounds), 0)::BIGINT AS rows FROM {{ ref("raw_slices") }} WHERE NOT in_period
