{% from "macros/groups.sql" import grouped with context %}
{% set keys = (grouping.by + grouping.stratum) | join(", ") %}
-- One row per group, stratum and estimated mean: how far one standard error in that mean moves the
-- stratum's regret. A round counts against the action played, and for the best one.
WITH played AS (
    SELECT {{ keys }}, version, pair_id, best_pair_id, fsum(weight) AS weight
    FROM {{ grouped("best_pair_cells", grouping) }}
    WHERE pair_id <> best_pair_id
    GROUP BY ALL
),
signed AS (
    SELECT {{ keys }}, version, pair_id, -weight AS weight FROM played
    UNION ALL
    SELECT {{ keys }}, version, best_pair_id, fsum(weight) FROM played GROUP BY ALL
)
SELECT {{ keys }}, mean_id, weight * error AS error
FROM signed
JOIN {{ ref("mean_errors") }} USING (version, pair_id)
