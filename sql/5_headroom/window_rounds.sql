-- One row per window that holds rounds with a propensity.
SELECT window_start, sum(rounds)::BIGINT AS rounds
FROM {{ ref("group_windows") }}
JOIN (SELECT DISTINCT window_id, window_start FROM {{ ref("slices") }}) USING (window_id)
WHERE has_propensity
GROUP BY window_start
