-- The μ versions that scored a round.
SELECT DISTINCT version, valid_from
FROM main.oracle
WHERE version IN (SELECT version FROM work.strata)
ORDER BY version
