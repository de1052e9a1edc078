-- Run by DuckDB: the columns of a batch for which Spark wrote no rows.
FROM (
{% include scan ~ ".sql" %}

)
LIMIT 0
