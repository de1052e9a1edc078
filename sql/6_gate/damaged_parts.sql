-- For each fault, the parts of the log that it touches, worst first: windows, policies, segments,
-- and files that have lost times. A repeat loses no event, so it does not count.
-- A few rows without a time could be all that the period sees of an open day. So a file's rows include
-- those outside the period, and a policy or segment with more rows there is judged by its timed ones.
WITH counted AS (
    SELECT
        window_id, policy_id, segment_id, batch, fault, sum(rounds) AS rounds,
        coalesce(sum(rounds) FILTER (window_id IS NULL), 0) AS untimed
    FROM {{ ref("row_counts") }}
    WHERE fault <> {{ duplicates_fault }}
    GROUP BY fault, GROUPING SETS (window_id, policy_id, segment_id, batch)
    HAVING coalesce(window_id, policy_id, segment_id) IS NOT NULL
        OR batch IN (SELECT batch FROM {{ ref("row_counts") }} WHERE window_id IS NULL)
),
outside AS (
    SELECT policy_id, segment_id, sum(rows_outside) AS rows_outside
    FROM {{ ref("group_keys") }}
    WHERE rows_outside > 0
    GROUP BY GROUPING SETS (policy_id, segment_id)
),
parts AS (
    SELECT counted.* REPLACE (
        CASE WHEN rows_outside > sum(untimed) OVER (PARTITION BY counted.policy_id, counted.segment_id)
            THEN rounds - untimed ELSE rounds
        END AS rounds
    )
    FROM counted
    LEFT JOIN outside ON counted.policy_id = outside.policy_id OR counted.segment_id = outside.segment_id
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
WHERE fault > 0 AND rounds > 0 AND rejected >= {{ fewest }}
ORDER BY lost_share DESC, window_id, policy_id, segment_id, batch
