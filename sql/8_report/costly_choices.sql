-- The plays that cost most, and a best action under the last μ version that the policy met there.
SELECT costly.*, best_action
FROM (
    SELECT policy, context, action, rounds, gap, regret
    FROM regret_by_action
    WHERE regret > 0 AND policy IN {{ policies | literal }}
    ORDER BY regret DESC, policy, context, action
    LIMIT {{ most }}
) AS costly
JOIN regret_by_context USING (policy, context)
ORDER BY costly.regret DESC, policy, context, action
