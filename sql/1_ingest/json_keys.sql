-- One row per list of keys, with the first line that has it. NULL stands for a line that is no object.
SELECT CASE WHEN regexp_matches(text, '^\s*\{') THEN try(json_keys(text)) END AS keys, min(line) AS line
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
GROUP BY keys
ORDER BY line
