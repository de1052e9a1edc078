SELECT DISTINCT policy
FROM row_counts
JOIN work.policies USING (policy_id)
WHERE fault = {{ fault }}
ORDER BY policy
