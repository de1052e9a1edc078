{% set order = "proven DESC, coalesce(gain, 0) * rounds DESC, policy, segment" %}
-- The rules by policy and segment, the largest proven gain first: a few, and all those of one policy.
WITH chosen AS (
    (FROM {{ ref("headroom_by_segment") }} ORDER BY {{ order }} LIMIT {{ most }})
    UNION
    FROM {{ ref("headroom_by_segment") }} WHERE policy = {{ subject | literal }}
),
totals AS (
    SELECT count(*) AS total, count(*) FILTER (proven) AS total_proven
    FROM {{ ref("headroom_by_segment") }}
)
FROM chosen, totals ORDER BY {{ order }}
