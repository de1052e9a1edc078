-- Runs of slices that hold about a million cells each. Summing one at a time keeps the hash
-- table small, which on a log of many pairs is twice as quick and never spills.
WITH counted AS (
    SELECT slice_id, sum(count(*)) OVER (ORDER BY slice_id) // 1000000 AS part
    FROM {{ ref("cells") }}
    GROUP BY slice_id
)
SELECT min(slice_id) AS first_slice, max(slice_id) AS last_slice FROM counted GROUP BY part ORDER BY part
