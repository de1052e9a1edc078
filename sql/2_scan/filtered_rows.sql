{% from "macros/source.sql" import source %}
-- One row per file in which `where` leaves rows out. NOT would miss those for which it is NULL.
{% for layout, paths in layouts %}
{{ "UNION ALL" if not loop.first }}
SELECT regretlab_path AS path, count(*) AS filtered
FROM ({{ source(layout, paths, "CASE WHEN (" ~ layout.where ~ "\n) THEN false ELSE true END") }})
GROUP BY ALL
{% endfor %}
