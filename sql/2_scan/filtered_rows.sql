{% from "macros/source.sql" import failing, source %}
-- One row per file in which `where` leaves rows out.
{% for layout, paths in layouts %}
{{ "UNION ALL" if not loop.first }}
SELECT regretlab_path AS path, count(*) AS filtered
FROM ({{ source(layout, paths, failing(layout.where)) }})
GROUP BY ALL
{% endfor %}
