-- One row per Parquet file in which some columns have a minimum or a maximum that is only a bound.
SELECT file_name AS path, list(DISTINCT replace(path_in_schema, ', ', '.')) AS columns
FROM parquet_metadata({{ paths | file_list }})
WHERE NOT (min_is_exact AND max_is_exact)
GROUP BY path
