-- The strata under their labels, for the compare_policies macro and for comparing runs.
SELECT policy, segment, context, strata.*
FROM work.strata
JOIN work.policies USING (policy_id)
JOIN work.segments USING (segment_id)
JOIN work.contexts USING (context_id)
