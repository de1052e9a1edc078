{% from "macros/advice.sql" import propensity_totals with context %}
-- The earlier or the held-out rounds, by how they met the advice of their rule.
SELECT
    policy_id, {{ "segment_id," if held_out }} rule_id, advised, followed, {{ propensity_totals() }}
FROM {{ ref("advised_cells") }}
WHERE held_out = {{ held_out }}
GROUP BY ALL
ORDER BY ALL
