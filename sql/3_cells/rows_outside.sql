-- The scanned rows that lie outside the period.
SELECT coalesce(sum(rounds), 0)::BIGINT AS rows FROM {{ ref("raw_cells") }} WHERE NOT in_period
