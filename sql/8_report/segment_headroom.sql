-- The rules by policy and segment, the largest proven gain first: a few, and all those of one policy.
SELECT
    *, count(*) OVER () AS total, count(*) FILTER (proven) OVER () AS total_proven,
    row_number() OVER (ORDER BY proven DESC, coalesce(gain, 0) * rounds DESC, policy, segment) AS place
FROM {{ ref("headroom_by_segment") }}
QUALIFY place <= {{ most }} OR policy = {{ subject | literal }}
ORDER BY place
