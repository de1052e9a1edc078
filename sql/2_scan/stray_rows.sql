{% from "macros/rows.sql" import log_rows with context %}
-- The first rows of some files whose times lie in one of the stray stretches.
SELECT file, file_row, tick
FROM ({{ log_rows(layouts) }})
JOIN {{ ref("log_files") }} USING (path)
WHERE {% for one in stretches %}{{ " OR " if not loop.first }}tick BETWEEN {{ one.first }} AND {{ one.last }}{% endfor %}

ORDER BY file, file_row
LIMIT {{ most }}
