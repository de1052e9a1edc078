{% from "macros/rows.sql" import log_rows with context %}
-- The share of distinct offers among the first rows.
SELECT count(DISTINCT hash(list_sort(offer))) / greatest(count(*), 1) AS share, count(*) AS rows
FROM (SELECT offer FROM ({{ log_rows(layouts) }}) LIMIT {{ rows }})
