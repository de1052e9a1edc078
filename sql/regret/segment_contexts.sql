-- The strata summed over windows.
SELECT policy, segment, context, totals.*
FROM (
    SELECT
        policy_id, segment_id, context_id, version,
        sum(rounds)::BIGINT AS rounds,
        fsum(regret) AS regret
    FROM work.strata
    GROUP BY ALL
) AS totals
JOIN work.policies USING (policy_id)
JOIN work.segments USING (segment_id)
JOIN work.contexts USING (context_id)
