-- @table main
{% from "macros/time.sql" import moment %}
-- One row per acknowledged incident that reaches into the period.
WITH left_out AS (
    SELECT slice, sum(rounds) AS rounds
    FROM {{ ref("raw_slices") }}
    WHERE {{ "true" if timeline.incidents else "false" }}
        AND slice >= {{ timeline.start }} AND slice < {{ timeline.end }} AND NOT in_period
    GROUP BY slice
)
SELECT
    {{ moment("first_tick", log.clock) }} AS starts_at,
    {{ moment("end_tick", log.clock) }} AS ends_at,
    reason,
    coalesce(sum(rounds), 0)::BIGINT AS rows_left_out
FROM (SELECT DISTINCT * FROM {{ ref("stated_incidents") }})
LEFT JOIN left_out ON slice >= first_tick AND slice < end_tick
GROUP BY ALL
ORDER BY ALL
