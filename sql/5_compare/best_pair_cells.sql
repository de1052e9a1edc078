-- @view
-- The scored cells, each with the pair whose μ is its μ*.
FROM {{ ref("scored_cells") }}
{% if settings.has_offers %}
JOIN (SELECT context_id, action AS best_action, pair_id AS best_pair_id FROM {{ ref("pairs") }})
    USING (context_id, best_action)
{% else %}
JOIN (
    SELECT version, context_id, min(pair_id) AS best_pair_id
    FROM {{ ref("means") }}
    WHERE gap = 0
    GROUP BY ALL
) USING (version, context_id)
{% endif %}
