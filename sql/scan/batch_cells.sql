{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/time.sql" import slice_start %}
-- The scan: one row per combination of keys, slice of time and fault in a batch of files.
-- A slice is named by its first tick. Files inside one slice need not have their times read.
SELECT
    {% for key in keys %}
    {{ key }},
    {% endfor %}
    CAST({{ slice_start("tick", runs) if runs else only_slice | literal }} AS BIGINT) AS slice,
    fault,
    {% if settings.target %}
    fsum(1 / propensity) AS inverse,
    fsum(1 / propensity / propensity) AS inverse_squares,
    fsum(reward / propensity) AS reward_inverse,
    fsum(reward / propensity / propensity) AS reward_inverse_squares,
    fsum(reward * reward / propensity / propensity) AS reward_squares_inverse_squares,
    max(1 / propensity) AS max_inverse,
    {% endif %}
    count(*) AS rounds,
    fsum(reward) AS reward_sum,
    fsum(reward * reward) AS reward_squares
FROM ({{ log_rows(groups, duplicates) }})
GROUP BY ALL
