{% from "macros/source.sql" import source %}
-- One row if an expression has a value anywhere in some files, and none otherwise.
SELECT 1 FROM ({{ source(layout, paths, none) }}) WHERE {{ expression }} IS NOT NULL LIMIT 1
