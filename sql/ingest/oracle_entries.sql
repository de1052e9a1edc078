{% from "macros/convert.sql" import tick %}
-- One row per entry of the μ table, sound or not. valid_from is a tick.
SELECT
    * RENAME (value AS mu),
    {{ tick("valid_from_text", "VARCHAR", log.clock, settings.timezone) }} AS valid_from
FROM entries
