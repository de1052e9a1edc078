-- One row per file with repeats: a value that changes when other rows of it are the repeats.
SELECT path, md5(string_agg(file_row, ',' ORDER BY file_row)) AS digest
FROM {{ ref("duplicate_rows") }}
GROUP BY path
