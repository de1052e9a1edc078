{% from "macros/rounds.sql" import round_columns with context %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/time.sql" import slice_start %}
{# Naming the engine keeps each one's rounds apart in the cache, whose key holds this text. #}
-- The rows of one batch as {{ settings.engine }} parses them, with their labels as they were spelled.
-- A slice is named by its first tick, and hours count from 1970.
SELECT
    {{ "path," if in_parts is defined }}
    {{ "CAST(floor(coalesce(tick, 0) / 3.6e9) AS BIGINT) AS hour," if log.counts_hours }}
    {{ round_columns(slice_start("tick", runs) if runs else only_slice | literal) }}
FROM ({{ log_rows(layouts, joined, among=only_rows | default(none)) }})
