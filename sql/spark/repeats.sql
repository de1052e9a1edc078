-- Run by DuckDB: the repeats of an id in some files, under the names that Spark has for those.
SELECT uri AS path, file_row
FROM {{ ref("duplicate_rows") }}
JOIN (SELECT unnest({{ paths | literal }}) AS path, unnest({{ uris | literal }}) AS uri) USING (path)
