-- @view
-- One row per rule and action that it ranks. `choice` is NULL for one that no round played.
SELECT rule_id, rank, action, action_id AS choice, true AS advised
FROM (SELECT rule_id, generate_subscripts(ranking, 1) AS rank, unnest(ranking) AS action FROM {{ ref("rankings") }})
LEFT JOIN {{ ref("actions") }} USING (action)
