-- @table lookup
{% set keys = log.keys.context | join(", ") %}
-- By version and context, the offered actions that the μ table lacks. With one, μ* is unknown.
SELECT version, context_id, list(DISTINCT spelling) AS spellings
FROM {{ ref("raw_offers") }}
JOIN (SELECT DISTINCT {{ keys }}, context_id FROM {{ ref("pair_keys") }}) USING ({{ keys }})
JOIN {{ ref("offer_spellings") }} USING (spelling)
CROSS JOIN (SELECT version FROM {{ ref("versions") }})
ANTI JOIN {{ ref("action_means") }} USING (version, context_id, action)
GROUP BY ALL
