SELECT DISTINCT policy_id, policy FROM work.audience_keys WHERE policy IS NOT NULL
