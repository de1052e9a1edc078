-- @table lookup
-- One row per stretch of ticks, from valid_from up to valid_until, in which an action is on offer.
SELECT DISTINCT
    parts, action,
    coalesce(valid_from_tick, -9223372036854775807) AS valid_from,
    coalesce(valid_until_tick, 9223372036854775807) AS valid_until
FROM {{ ref("dated_catalogue") }}
