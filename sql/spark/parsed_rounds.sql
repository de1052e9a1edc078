-- The rounds of many batches, one by one.
SELECT * EXCLUDE (path)
FROM ({% include "scan/batch_rounds.sql" %}) AS parsed
LEFT JOIN file_parts USING (path)
