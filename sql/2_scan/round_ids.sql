{% from "macros/convert.sql" import text %}
{% from "macros/keyed_rows.sql" import coded_path with context %}
{% from "macros/rows.sql" import column with context %}
{% from "macros/source.sql" import source %}
-- One row per row of the log that `where` keeps, with its id as it is spelled.
SELECT {{ coded_path(layouts) }}, file_row, id
FROM (
    {% for layout, paths in layouts %}
    {{ "UNION ALL" if not loop.first }}
    SELECT regretlab_path AS path, regretlab_row AS file_row, CAST({{ column(layout, "id", text) }} AS VARCHAR) AS id
    FROM ({{ source(layout, paths, layout.where) }})
    {% endfor %}
)
