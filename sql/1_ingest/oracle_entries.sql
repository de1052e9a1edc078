-- @table
{% from "macros/dates.sql" import stated_tick with context %}
{% from "macros/entries.sql" import entries %}
-- One row per entry of the μ table, sound or not. valid_from is a tick.
SELECT
    * RENAME (value AS mu),
    {% if opened_log.filled %}
    {{ stated_tick("valid_from_text") }} AS valid_from
    {% else %}
    -- An empty log does not say whether time is a date or a number, so only tell the versions apart.
    CASE WHEN valid_from_text IS NOT NULL THEN dense_rank() OVER (ORDER BY valid_from_text) END
        AS valid_from
    {% endif %}
FROM ({{ entries(ref("raw_oracle_entries")) }})
