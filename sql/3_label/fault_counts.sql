-- One row per fault, 0 included: its rows, and the batches that hold them.
SELECT fault, sum(rounds)::BIGINT AS rounds, list(DISTINCT batch ORDER BY batch) AS batches
FROM {{ ref("row_counts") }}
GROUP BY fault
