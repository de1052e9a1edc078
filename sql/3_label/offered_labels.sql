-- @table lookup
-- One row per action that was ever on offer.
SELECT DISTINCT offered_id, action FROM {{ ref("offer_spellings") }}
