-- @view work
-- The headroom that `history` keeps.
SELECT policy, gain AS headroom, gain_low AS headroom_low, gain_high AS headroom_high
FROM {{ ref("headroom_by_policy") }}
WHERE reliable
