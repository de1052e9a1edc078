{% if paths %}
FROM read_parquet({{ paths | file_list }}, hive_partitioning = false)
{% else %}
SELECT 0::UBIGINT AS id_high, 0::UBIGINT AS id_low, '' AS path, 0::BIGINT AS file_row, 0::BIGINT AS tick, true AS passes
WHERE false
{% endif %}
