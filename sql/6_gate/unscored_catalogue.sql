-- Actions that the catalogue offered in the period, and that the μ table has in no context.
SELECT DISTINCT action
FROM {{ ref("offered_actions") }}
JOIN {{ ref("versioned_slices") }} USING (slice_id)
ANTI JOIN {{ ref("action_means") }} USING (version, action)
ORDER BY action
