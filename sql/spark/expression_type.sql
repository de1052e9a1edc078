{% from "macros/source.sql" import source %}
-- Run by DuckDB: the type of an expression over the columns of a layout.
DESCRIBE SELECT {{ expression }} AS value FROM ({{ source(layout, [path], none) }})
