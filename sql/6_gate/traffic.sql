-- Rounds by window: in all, and for each policy, large segment and large context. A window
-- without rounds has no row. `unit` is the weight that a count of one stands for.
WITH by_group AS (
    SELECT slice_id, policy_id, segment_id, sum(rounds) AS rounds, sum(weight) AS weight, sum(weight_w2) AS weight_w2
    FROM {{ ref("cells") }}
    GROUP BY ALL
),
large_contexts AS (
    SELECT context_id
    FROM (SELECT pair_id, sum(weight) AS weight FROM {{ ref("cells") }} GROUP BY pair_id)
    JOIN {{ ref("pairs") }} USING (pair_id)
    GROUP BY context_id
    QUALIFY sum(weight) >= {{ large_share }} * sum(sum(weight)) OVER ()
),
parts AS (
    SELECT 'all' AS kind, '' AS label, slice_id, rounds, weight, weight_w2 FROM by_group
    UNION ALL
    SELECT 'policy', policy, slice_id, rounds, weight, weight_w2
    FROM by_group JOIN {{ ref("policies") }} USING (policy_id)
    UNION ALL
    SELECT 'segment', segment, slice_id, rounds, weight, weight_w2
    FROM by_group JOIN {{ ref("segments") }} USING (segment_id)
    UNION ALL
    SELECT 'context', context, slice_id, rounds, weight, weight_w2
    FROM {{ ref("cells") }}
    JOIN (FROM {{ ref("pairs") }} SEMI JOIN large_contexts USING (context_id)) USING (pair_id)
),
by_window AS (
    SELECT kind, label, window_id, sum(rounds)::BIGINT AS rounds, sum(weight) AS weight, sum(weight_w2) AS weight_w2
    FROM parts
    JOIN {{ ref("slices") }} USING (slice_id)
    GROUP BY ALL
)
SELECT
    kind, label, list(window_id) AS windows, list(rounds) AS rounds, list(weight) AS weights,
    sum(weight_w2) / sum(weight) AS unit
FROM by_window
GROUP BY kind, label
QUALIFY row_number() OVER (PARTITION BY kind ORDER BY sum(weight) DESC, label) <= {{ most }}
ORDER BY list_position(['all', 'policy', 'segment', 'context'], kind), sum(weight) DESC, label
