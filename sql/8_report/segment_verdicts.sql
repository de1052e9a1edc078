-- One row per policy and segment, with the verdicts on its mix against the policy's other segments.
SELECT
    policy, segment,
    count(*) AS rivals,
    count(*) FILTER (mix_status = 'mismatched') AS mismatched,
    count(*) FILTER (mix_status = 'undetermined') AS undetermined,
    bool_or(flagged) AS flagged
FROM (
    SELECT policy, unnest([a, b]) AS segment, mix_status, flagged
    FROM {{ ref("comparisons") }}
    WHERE dimension = 'segment'
)
GROUP BY ALL
