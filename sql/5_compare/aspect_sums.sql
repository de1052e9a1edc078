-- One row per policy, segment, window and bin of each aspect of one kind, in a span of windows.
SELECT
    policy_id, segment_id, window_id, kind, aspect, context_id, bin,
    fsum(rounds) AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2,
    fsum(weight * list_size) AS listed
FROM {{ ref("mix_aspects") }}
WHERE kind = {{ kind | literal }} {{ "AND window_id BETWEEN " ~ windows | join(" AND ") if windows }}
GROUP BY ALL
