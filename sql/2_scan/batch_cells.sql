{% from "macros/offer_lists.sql" import offer_as_set %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/sums.sql" import marks, sums with context %}
{% from "macros/time.sql" import slice_start %}
{# Naming the engine keeps each one's cells apart in the cache, whose key holds this text. #}
-- The scan on {{ settings.engine }}: one row per combination of keys, slice of time and fault.
-- A slice is named by its first tick. Files inside one slice need not have their times read.
SELECT
    {% if in_parts is defined %}
    part,
    {% endif %}
    {% for key in log.all_keys %}
    {{ key }},
    {% endfor %}
    {% for name, value in marks.items() %}
    {{ value }} AS {{ name }},
    {% endfor %}
    {% if settings.has_offer_lists %}
    {{ offer_as_set(sorted=grouped is not defined or grouped) }} AS offer,
    {% endif %}
    CAST({{ slice_start("tick", runs) if runs else only_slice | literal }} AS BIGINT) AS slice,
    fault,
    {% if grouped is defined and not grouped %}
    {% for name, term in sums.items() %}
    CAST({{ term }} AS DOUBLE) AS {{ name }},
    {% endfor %}
    1::BIGINT AS rounds
FROM ({{ log_rows(layouts, joined) }})
    {% else %}
    {% for name, term in sums.items() %}
    {{ "max" if name.startswith("max_") else "fsum" }}({{ term }}) AS {{ name }},
    {% endfor %}
    count(*) AS rounds
FROM ({{ log_rows(layouts, joined) }}) AS logged
{% if in_parts is defined %}
LEFT JOIN file_parts USING (path)
{% endif %}
GROUP BY ALL
{% endif %}
