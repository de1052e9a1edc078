SELECT action_id FROM {{ ref("pairs") }} ORDER BY pair_id
