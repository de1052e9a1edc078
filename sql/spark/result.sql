-- Run by DuckDB: what Spark wrote for a query.
FROM read_parquet({{ paths | file_list }}, hive_partitioning = false, can_have_nan = true)
