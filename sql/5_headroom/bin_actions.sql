-- The action that each of the scan's codes stands for.
SELECT DISTINCT action_code::INTEGER AS action_code, pairs.action_id
FROM {{ ref("pair_keys") }}
JOIN {{ ref("pairs") }} AS pairs USING (pair_id)
