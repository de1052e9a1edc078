{% from "macros/sides.sql" import in_sides with context %}
-- One row per side and μ version that scored it.
SELECT
    {{ by | join(", ") }}, version,
    sum(rounds)::BIGINT AS rounds, min(window_id) AS first, max(window_id) AS last
FROM {{ in_sides(ref("segment_windows"), by) }}
GROUP BY ALL
