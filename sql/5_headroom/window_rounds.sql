-- One row per window that holds rounds with a propensity.
SELECT window_start, sum(rounds)::BIGINT AS rounds
FROM {{ ref("cells") }}
JOIN {{ ref("slices") }} USING (slice_id)
WHERE has_propensity
GROUP BY window_start
