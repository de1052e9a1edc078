-- One row per line of JSON, with a column for each field of the structure.
SELECT unnest(from_json(text, {{ structure | literal }}))
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
ORDER BY line
