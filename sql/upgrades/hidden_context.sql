SELECT
    policy, 'untested' AS status, false AS distorts, NULL::VARCHAR AS sign,
    'The release that made this run did not test for it.' AS reason,
    policy_id
FROM main.regret_by_policy
JOIN work.policies USING (policy)
