-- The offers of some rows of the sample, in the order given. Those of all could fill the memory.
SELECT offered
FROM (SELECT unnest(places) AS place, generate_subscripts(places, 1) AS turn FROM (SELECT {{ places | literal }} AS places))
JOIN read_parquet({{ [path] | file_list }}, hive_partitioning = false, file_row_number = true)
    ON file_row_number = place
ORDER BY turn
