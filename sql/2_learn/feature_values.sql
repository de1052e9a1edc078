-- The sample, with each feature read as its rules will read it. The order depends on content alone.
SELECT
    action, reward, weight, propensity, unit,
    {% for key, reading in readings.items() %}
    CAST({{ reading.sql(key) }} AS {{ "DOUBLE" if reading.is_number else "VARCHAR" }}) AS {{ key }},
    {% endfor %}
    {{ "hash(list_sort(offered)) AS offer," if settings.has_offers }}
    tick,
    {% if settings.has_offers %}
    file_row_number AS place
    {% endif %}
FROM read_parquet(
    {{ [path] | file_list }}, can_have_nan = true, hive_partitioning = false, file_row_number = true
)
ORDER BY ALL
