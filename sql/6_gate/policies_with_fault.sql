SELECT DISTINCT policy
FROM {{ ref("row_counts") }}
JOIN {{ ref("policies") }} USING (policy_id)
WHERE fault = {{ fault }}
ORDER BY policy
