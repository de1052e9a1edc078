{% from "macros/convert.sql" import wall_tick %}
{% set ahead = "wall - " ~ wall_tick("make_timestamp(wall)", settings.timezone) %}
-- Run by DuckDB: how far the zone is ahead of UTC from each wall-clock time on, in microseconds.
-- Changes are found by the hour, then placed to the second.
WITH hours AS (
    SELECT wall AS hour, {{ ahead }} AS ahead
    FROM range({{ first }}, {{ last }}, 3600000000) AS hours (wall)
),
changed AS (
    SELECT hour FROM hours QUALIFY ahead IS DISTINCT FROM lag(ahead) OVER (ORDER BY hour)
),
seconds AS (
    SELECT hour - 1000000 * back AS wall, {{ ahead }} AS ahead
    FROM changed, range(3600) AS seconds (back)
)
SELECT wall, ahead
FROM seconds
QUALIFY ahead IS DISTINCT FROM lag(ahead) OVER (ORDER BY wall)
ORDER BY wall
