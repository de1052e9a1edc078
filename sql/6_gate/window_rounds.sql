-- One row per window, empty ones included.
SELECT window_id, window_start, window_end, coalesce(sum(rounds), 0)::BIGINT AS rounds
FROM (SELECT DISTINCT window_id, window_start, window_end FROM {{ ref("slices") }})
LEFT JOIN (FROM {{ ref("row_counts") }} WHERE fault = 0) USING (window_id)
GROUP BY ALL
ORDER BY window_id
