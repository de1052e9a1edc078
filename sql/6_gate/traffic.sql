-- Rounds by window: in all, and for each policy, large segment and large context. A window
-- without rounds has no row. `unit` is the weight that a count of one stands for.
WITH large_contexts AS (
    SELECT context_id
    FROM {{ ref("context_windows") }}
    GROUP BY context_id
    QUALIFY sum(weight) >= {{ large_share }} * sum(sum(weight)) OVER ()
),
parts AS (
    SELECT 'all' AS kind, '' AS label, window_id, rounds, weight, weight_w2 FROM {{ ref("group_windows") }}
    UNION ALL
    SELECT 'policy', policy, window_id, rounds, weight, weight_w2
    FROM {{ ref("group_windows") }} JOIN {{ ref("policies") }} USING (policy_id)
    UNION ALL
    SELECT 'segment', segment, window_id, rounds, weight, weight_w2
    FROM {{ ref("group_windows") }} JOIN {{ ref("segments") }} USING (segment_id)
    UNION ALL
    SELECT 'context', context, window_id, rounds, weight, weight_w2
    FROM {{ ref("context_windows") }}
    SEMI JOIN large_contexts USING (context_id)
    JOIN {{ ref("context_ids") }} USING (context_id)
),
by_window AS (
    SELECT kind, label, window_id, sum(rounds)::BIGINT AS rounds, sum(weight) AS weight, sum(weight_w2) AS weight_w2
    FROM parts
    GROUP BY ALL
)
SELECT
    kind, label, list(window_id) AS windows, list(rounds) AS rounds, list(weight) AS weights,
    sum(weight_w2) / sum(weight) AS unit
FROM by_window
GROUP BY kind, label
QUALIFY row_number() OVER (PARTITION BY kind ORDER BY sum(weight) DESC, label) <= {{ most }}
ORDER BY list_position(['all', 'policy', 'segment', 'context'], kind), sum(weight) DESC, label
