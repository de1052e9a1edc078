-- @table
{% from "macros/convert.sql" import tick, wall_tick %}
{% from "macros/entries.sql" import entries %}
{% from "macros/unix_time.sql" import unix_tick %}
{# Only spellings that cannot be misread: 01/02/2026 is another day on each side of the Atlantic. #}
{% set formats = [
    "%d.%m.%Y", "%d.%m.%Y %H:%M", "%d.%m.%Y %H:%M:%S", "%Y%m%d", "%Y-%m", "%Y.%m.%d",
    "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y",
] %}
-- One row per entry of the μ table, sound or not. valid_from is a tick.
SELECT
    * RENAME (value AS mu),
    {% if opened_log.filled %}
    coalesce(
        {{ tick("valid_from_text", "VARCHAR", opened_log.clock, settings.timezone) }},
        {% if opened_log.clock == "timestamp" %}
        CASE WHEN regexp_matches(valid_from_text, '\b(19|20)\d\d(\d{4})?\b')
            THEN {{ wall_tick("try_strptime(valid_from_text, " ~ formats | literal ~ ")", settings.timezone) }}
        END,
            {% if settings.time_unit %}
        {{ unix_tick("valid_from_text", settings.time_unit) }},
            {% endif %}
        {% endif %}
        NULL
    ) AS valid_from
    {% else %}
    -- An empty log does not say whether time is a date or a number, so only tell the versions apart.
    CASE WHEN valid_from_text IS NOT NULL THEN dense_rank() OVER (ORDER BY valid_from_text) END
        AS valid_from
    {% endif %}
FROM ({{ entries(ref("raw_oracle_entries")) }})
