-- One row per fault, 0 included: its rows, the batches that hold them, and how many each holds.
SELECT
    fault, sum(rounds)::BIGINT AS rounds,
    list(batch ORDER BY batch) AS batches, list(rounds ORDER BY batch) AS by_batch
FROM (SELECT fault, batch, sum(rounds)::BIGINT AS rounds FROM {{ ref("row_counts") }} GROUP BY ALL)
GROUP BY fault
