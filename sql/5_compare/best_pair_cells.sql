-- @view
-- The scored cells, each with the pair whose μ is its μ*.
FROM {{ ref("scored_cells") }}
JOIN (
    SELECT version, context_id, min(pair_id) AS best_pair_id
    FROM {{ ref("means") }}
    WHERE gap = 0
    GROUP BY ALL
) USING (version, context_id)
