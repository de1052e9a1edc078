{% from "macros/keyed_rows.sql" import coded_path %}
{% from "macros/offer_lists.sql" import aligned_rows with context %}
{% from "macros/rows.sql" import all_typed_rows with context %}
{% from "macros/slates.sql" import hash_or_zero, unit_hash with context %}
{% set converted = {"time": "tick", "slate": hash_or_zero("slate"), "unit": unit_hash(), "available": "logged_offer", "scores": "logged_scores"} %}
{% set rows = all_typed_rows(layouts, true) %}
-- The rows that `where` keeps, in order, with the columns that the plain reader cannot take as they are stored.
SELECT {{ coded_path(layouts) }}, file_row, {% for key in keys %}{{ converted.get(key, key) }} AS {{ key }}, {% endfor %}
FROM ({{ aligned_rows(rows) if "available" in keys or "scores" in keys else rows }})
{# DuckDB makes a join of a long IN list, which loses the order. Conversions alone keep it. #}
{{ "ORDER BY 1, 2" if may_reorder }}
