-- One row per policy of a published run, with what a comparison must weigh besides its strata.
SELECT policy, comparator, distorts, NOT identified AND NOT distorts AS is_noise, design_effects.*
FROM {{ ref("regret_by_policy") }}
JOIN {{ ref("policies") }} USING (policy)
JOIN {{ ref("hidden_context") }} USING (policy, policy_id)
JOIN {{ ref("design_effects") }} AS design_effects USING (policy_id)
