{% from "macros/groups.sql" import grouped with context %}
-- One row per group and stratum: the sums of its gaps if every round had been scored by one μ,
-- the mean of the versions that scored the last two quarters.
WITH common AS (
    SELECT pair_id, favg(gap) AS common_gap
    FROM {{ ref("means") }}
    WHERE version IN (SELECT version FROM {{ grouped("segment_windows", grouping, false) }})
    GROUP BY pair_id
)
SELECT
    {{ (grouping.by + grouping.stratum) | join(", ") }},
    fsum(weight * common_gap) AS regret,
    fsum(weight * common_gap ^ 2) AS gap_squares,
    fsum(weight_w2 * common_gap) AS regret_w2,
    fsum(weight_w2 * common_gap ^ 2) AS gap_squares_w2
FROM {{ grouped("scored_cells", grouping) }}
JOIN common USING (pair_id)
GROUP BY ALL
