-- The sample, with each feature read as its rules will read it. The order depends on content alone.
SELECT
    COLUMNS(lambda name: NOT starts_with(name, 'feature_')),
    {% for key, reading in readings.items() %}
    CAST({{ reading.sql(key) }} AS {{ "DOUBLE" if reading.is_number else "VARCHAR" }}) AS {{ key }},
    {% endfor %}
FROM read_parquet({{ [path] | file_list }}, can_have_nan = true, hive_partitioning = false)
ORDER BY ALL
