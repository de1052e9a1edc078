-- The cells of every batch that lie in the period, or whose time is unknown.
{% if paths %}
SELECT CAST(file_index AS INTEGER) AS batch, *
FROM read_parquet({{ paths | file_list }}, hive_partitioning = false)
WHERE slice IS NULL OR (slice >= {{ timeline.start }} AND slice < {{ timeline.end }})
{% else %}
SELECT
    {% for key in keys %}'' AS {{ key }}, {% endfor %}
    {% for name in sums %}0e0 AS {{ name }}, {% endfor %}
    0 AS batch, 0::BIGINT AS slice, 0 AS fault, 0 AS rounds
WHERE false
{% endif %}
