-- How many rows of a copy are no rounds.
SELECT count(*) AS rows FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false) WHERE regretlab_no_round
