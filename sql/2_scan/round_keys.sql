{% from "macros/convert.sql" import text %}
{% from "macros/keyed_rows.sql" import coded_path, keyed_rounds with context %}
-- One row per row of the log, with what a reward finds it by.
SELECT * REPLACE ({{ coded_path(layouts) }}) FROM ({{ keyed_rounds(layouts, text) }})
