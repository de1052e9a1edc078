-- Run by DuckDB: a Parquet file's schema, depth first, with the physical types.
SELECT
    name, type, coalesce(num_children, 0) AS num_children,
    coalesce(converted_type = 'TIMESTAMP_MILLIS' OR logical_type LIKE '%MILLIS=Milli%', false)
        AS in_milliseconds
FROM parquet_schema({{ [path] | file_list }})
ORDER BY column_id
