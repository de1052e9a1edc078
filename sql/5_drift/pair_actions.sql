SELECT action_id, context_id FROM {{ ref("pairs") }} ORDER BY pair_id
