{% from "macros/convert.sql" import text_tick %}
-- One time in UTC, in any spelling that a table may use. NULL if it cannot be read.
SELECT {{ text_tick(text | literal, "UTC") }} AS tick
