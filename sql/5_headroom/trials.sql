{% from "macros/advice.sql" import propensity_totals, with_advice with context %}
-- The earlier or the held-out rounds, by how they met the first-ranked action on offer.
SELECT
    policy_id, {{ "segment_id," if held_out }} rule_id, advised, followed, {{ propensity_totals() }}
FROM ({{ with_advice("FROM " ~ ref("rule_cells")) }})
WHERE has_propensity AND held_out = {{ held_out }}
GROUP BY ALL
ORDER BY ALL
