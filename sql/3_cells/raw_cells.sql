-- @view
{% from "macros/sums.sql" import marks, sums with context %}
{% from "macros/period.sql" import in_period %}
-- The cells of every batch, with keys as they were logged. One whose time is unknown is in the period.
{% if batches %}
SELECT
    CAST(file_index AS INTEGER) AS batch, *,
    slice IS NULL OR {{ in_period("slice", timeline) }} AS in_period
FROM read_parquet({{ batches | map(attribute="cells") | map("string") | list | file_list }}, hive_partitioning = false)
{% else %}
SELECT
    {% for key in log.all_keys %}'' AS {{ key }}, {% endfor %}
    []::VARCHAR[] AS offer,
    {% for name in marks %}NULL AS {{ name }}, {% endfor %}
    {% for name in sums %}0e0 AS {{ name }}, {% endfor %}
    0 AS batch, 0::BIGINT AS slice, 0 AS fault, 0 AS rounds, true AS in_period
WHERE false
{% endif %}
