-- Run by DuckDB: the rows that a file of cells accounts for.
SELECT coalesce(sum(rounds), 0) AS rounds
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
