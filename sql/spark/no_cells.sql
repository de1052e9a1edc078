-- Run by DuckDB: the columns of a batch that `where` left no rows.
FROM (
{% include "scan/batch_cells.sql" %}

)
LIMIT 0
