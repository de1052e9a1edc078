-- One row per key that the object at a pointer has on any line, in the order of first use.
WITH lists AS (
    SELECT json_keys(text, {{ pointer | literal }}) AS keys, min(position) AS position
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
    GROUP BY keys
)
SELECT key
FROM lists, unnest(keys) WITH ORDINALITY AS listed (key, place)
GROUP BY key
ORDER BY min((position, place))
