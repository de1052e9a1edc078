-- Run by DuckDB: one row per Parquet file, with a value that is equal where the schemas are.
SELECT
    file_name AS path,
    md5(string_agg(
        CAST((name, type, num_children, converted_type, logical_type, scale, precision) AS VARCHAR)
        ORDER BY column_id
    )) AS schema
FROM parquet_schema({{ paths | file_list }})
GROUP BY path
