-- @table work
{% from "macros/time.sql" import moment %}
-- One row per window, empty ones included.
SELECT DISTINCT
    window_id,
    {{ moment("window_start", log.clock) }} AS window_start,
    {{ moment("window_end", log.clock) }} AS window_end
FROM {{ ref("slices") }}
