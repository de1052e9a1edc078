-- For each fault, the parts of the log that it touches, worst first: windows, policies, segments,
-- and files that have lost times. A repeat loses no event, so it does not count.
-- A file's rows include those outside the period, or the open day's few without a time would be all of it.
WITH parts AS (
    SELECT window_id, policy_id, segment_id, batch, fault, sum(rounds) AS rounds
    FROM {{ ref("row_counts") }}
    WHERE fault <> {{ duplicates_fault }}
    GROUP BY fault, GROUPING SETS (window_id, policy_id, segment_id, batch)
    HAVING coalesce(window_id, policy_id, segment_id) IS NOT NULL
        OR batch IN (SELECT batch FROM {{ ref("row_counts") }} WHERE window_id IS NULL)
),
repeated AS (
    SELECT batch, sum(rounds)::BIGINT AS repeats
    FROM {{ ref("row_counts") }}
    WHERE fault = {{ duplicates_fault }}
    GROUP BY batch
),
totals AS (
    SELECT
        *,
        CASE
            WHEN batch IS NULL THEN (sum(rounds) OVER part)::BIGINT
            ELSE ({{ batch_rows | literal }}::BIGINT[])[batch + 1] - coalesce(repeats, 0)
        END AS rows,
        (sum(rounds) FILTER (fault > 0) OVER part)::BIGINT AS rejected
    FROM parts
    LEFT JOIN repeated USING (batch)
    WINDOW part AS (PARTITION BY window_id, policy_id, segment_id, batch)
)
SELECT fault, window_start, policy, segment, batch, rejected, rows, rejected / rows AS lost_share
FROM totals
LEFT JOIN (SELECT DISTINCT window_id, window_start FROM {{ ref("slices") }}) USING (window_id)
LEFT JOIN {{ ref("policies") }} USING (policy_id)
LEFT JOIN {{ ref("segments") }} USING (segment_id)
WHERE fault > 0 AND rejected >= {{ fewest }}
ORDER BY lost_share DESC, window_id, policy_id, segment_id, batch
