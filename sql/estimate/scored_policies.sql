SELECT DISTINCT policy_id, policy
FROM row_counts
JOIN work.policies USING (policy_id)
WHERE fault = 0
ORDER BY policy_id
