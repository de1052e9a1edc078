-- One row per file with ids that may occur again: a value that changes when other rows have them.
SELECT path, md5(string_agg(file_row, ',' ORDER BY file_row)) AS digest
FROM {{ ref("repeated_ids") }}
GROUP BY path
