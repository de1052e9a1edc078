DESCRIBE FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
