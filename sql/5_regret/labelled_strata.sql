-- @view work
-- The strata under their labels, for the compare_policies macro and for comparing runs.
SELECT policy, segment, context, strata.*
FROM {{ ref("strata") }} AS strata
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("segments") }} USING (segment_id)
JOIN {{ ref("context_ids") }} USING (context_id)
