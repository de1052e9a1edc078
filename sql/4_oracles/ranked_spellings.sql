-- @table lookup
-- One row per version and context: the spellings on offer, best first, with their actions and μ.
SELECT
    version, context_id,
    {% for column, name in (("spelling", "rivals"), ("action", "rival_actions"), ("mu", "rival_mus")) %}
    list({{ column }} ORDER BY mu DESC, action, spelling) AS {{ name }},
    {% endfor %}
FROM {{ ref("action_means") }}
JOIN {{ ref("offer_spellings") }} USING (action)
GROUP BY ALL
