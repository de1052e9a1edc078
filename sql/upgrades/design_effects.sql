-- Format 1 kept only the worst case.
SELECT policy_id, design_effect AS unit_size, unit_size AS mix, unit_size AS gap, unit_size AS reward
FROM work.design_effects
