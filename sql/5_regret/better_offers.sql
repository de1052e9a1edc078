-- @table work
-- One row per policy, context, action played and better action that was on offer in those rounds.
-- It is empty where every action is always on offer.
{% if settings.has_offers or settings.slate %}
SELECT policy, context, action, best_action, rounds, weight, regret
FROM {{ ref("regretted_offers") }}
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("pairs") }} USING (pair_id)
{% else %}
SELECT '' AS policy, '' AS context, '' AS action, '' AS best_action, 0::BIGINT AS rounds, 0e0 AS weight, 0e0 AS regret
WHERE false
{% endif %}
