SELECT DISTINCT policy_id, policy
FROM {{ ref("row_counts") }}
JOIN {{ ref("policies") }} USING (policy_id)
WHERE fault = 0
ORDER BY policy_id
