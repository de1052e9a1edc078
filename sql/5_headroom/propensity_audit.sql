-- @table main
-- One row per policy and slice whose plays were tested against their propensities.
SELECT
    policy, audited.dimension, slices.feature, slices.label AS slice, actions.label AS action, test,
    expected AS plays_expected, seen AS plays_seen, verdict
FROM {{ ref("audited_slices") }} AS audited
JOIN {{ ref("policies") }} USING (policy_id)
LEFT JOIN {{ ref("audit_labels") }} AS slices USING (dimension, slice)
LEFT JOIN (FROM {{ ref("audit_labels") }} WHERE dimension = 'action') AS actions ON actions.slice = action_id
ORDER BY policy, audited.dimension, audited.slice
