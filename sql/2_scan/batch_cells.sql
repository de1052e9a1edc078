{% from "macros/dialect.sql" import ratio, total, work %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/time.sql" import slice_start %}
{# Naming the engine keeps each one's cells apart in the cache, whose key holds this text. #}
-- The scan on {{ settings.engine }}: one row per combination of keys, slice of time and fault.
-- A slice is named by its first tick. Files inside one slice need not have their times read.
SELECT
    {% if in_parts is defined %}
    part,
    {% endif %}
    {% for key in keys %}
    {{ key }},
    {% endfor %}
    CAST({{ slice_start("tick", runs) if runs else only_slice | literal }} AS BIGINT) AS slice,
    fault,
    {% if settings.target %}
    {% set inverse = ratio(1, "propensity") %}
    {% set weighted = ratio("reward", "propensity") %}
    {{ total(inverse) }} AS inverse,
    {{ total(ratio(inverse, "propensity")) }} AS inverse_squares,
    {{ total(weighted) }} AS reward_inverse,
    {{ total(ratio(weighted, "propensity")) }} AS reward_inverse_squares,
    {{ total(weighted ~ " * " ~ weighted) }} AS reward_squares_inverse_squares,
    max({{ inverse }}) AS max_inverse,
    {% endif %}
    count(*) AS rounds,
    {{ total("reward") }} AS reward_sum,
    {{ total("reward * reward") }} AS reward_squares
FROM ({{ log_rows(groups, duplicates) }}) AS logged
{% if in_parts is defined %}
LEFT JOIN {{ work("log_files") }} USING (path)
{% endif %}
GROUP BY ALL
