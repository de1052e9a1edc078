{% from "macros/rows.sql" import all_typed_rows with context %}
{% from "macros/slates.sql" import hash_or_zero, unit_hash with context %}
{% set converted = {"time": "tick", "slate": hash_or_zero("slate"), "unit": unit_hash()} %}
-- The columns of one file that the plain reader cannot take as they are stored, in the file's order.
SELECT file_row, {% for key in keys %}{{ converted.get(key, key) }} AS {{ key }}, {% endfor %}
FROM ({{ all_typed_rows(layouts, true) }})
{# DuckDB makes a join of a long IN list, which loses the order. Conversions alone keep it. #}
{{ "ORDER BY file_row" if may_reorder }}
