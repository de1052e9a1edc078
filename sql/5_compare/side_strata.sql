{% from "macros/sides.sql" import in_sides with context %}
-- One row per side and stratum, in order. Where sides are segments, a stratum is a context alone.
SELECT
    {{ by | join(", ") }},
    {{ "0" if "segment_id" in by else "segment_id" }}::BIGINT * {{ segment_stride }} + context_id AS strata,
    fsum(weight) AS rounds,
    fsum(regret) AS gap_sum,
    fsum(gap_squares) AS gap_squares,
    fsum(reward_sum) AS reward_sum,
    fsum(reward_squares) AS reward_squares
FROM {{ in_sides(ref("strata"), by) }}
GROUP BY ALL
ORDER BY {{ by | join(", ") }}, strata
