-- The rows of the strata, or only those in each policy's last two quarters: the sums of their gaps
-- if every round had been scored by one μ, the mean of the versions that scored those rows.
WITH chosen AS (SELECT policy_id, window_id FROM {{ ref("phases") }} {{ "WHERE quarter IS NOT NULL" if only_late }}),
common AS (
    SELECT pair_id, favg(gap) AS common_gap
    FROM {{ ref("means") }}
    WHERE version IN (SELECT version FROM {{ ref("segment_windows") }} JOIN chosen USING (policy_id, window_id))
    GROUP BY pair_id
)
SELECT
    policy_id, segment_id, window_id, version, {{ stratum | join(", ") }},
    fsum(weight * common_gap) AS regret,
    fsum(weight_w2 * common_gap) AS regret_w2,
    fsum(weight_w2 * common_gap ^ 2) AS gap_squares_w2
FROM {{ ref("pair_strata") }}
JOIN chosen USING (policy_id, window_id)
JOIN common USING (pair_id)
GROUP BY ALL
