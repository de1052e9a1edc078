-- @view
SELECT version, context_id, action, -mu AS rank, mu AS mu_star, pair_id AS best_pair_id
FROM {{ ref("means") }}
JOIN {{ ref("pairs") }} USING (pair_id, context_id)
