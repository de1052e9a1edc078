-- @table
-- One row per μ version. A table without valid_from is one version that has always been in force.
WITH starts AS (
    SELECT DISTINCT valid_from FROM {{ ref("oracle_entries") }} WHERE valid_from IS NOT NULL
)
SELECT row_number() OVER (ORDER BY valid_from)::INTEGER AS version, valid_from FROM starts
UNION ALL
SELECT 1, NULL WHERE NOT EXISTS (FROM starts)
