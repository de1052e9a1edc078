-- The first row of JSON that cannot be read, and what kinds of row there are.
SELECT
    arg_min(problem, position) AS problem,
    bool_or(problem IS NULL AND NOT no_round) AS sound,
    bool_or(no_round) AS no_round
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
