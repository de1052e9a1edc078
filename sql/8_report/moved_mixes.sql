-- The windows in which a chosen policy's mix is mismatched with that of its window before.
WITH played AS (
    SELECT policy, window_id, lag(window_id) OVER (PARTITION BY policy ORDER BY window_id) AS earlier
    FROM {{ ref("regret_by_window") }}
    WHERE policy IN {{ policies | literal }}
)
SELECT DISTINCT window_id
FROM played
JOIN {{ ref("comparisons") }} AS comparisons ON played.policy = comparisons.policy
    AND a = window_id::VARCHAR AND b = earlier::VARCHAR
WHERE dimension = 'window' AND mix_status = 'mismatched'
