-- The μ versions that scored a round.
SELECT DISTINCT version, valid_from
FROM {{ ref("oracle") }}
WHERE version IN (SELECT version FROM {{ ref("strata") }})
ORDER BY version
