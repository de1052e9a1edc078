-- @table
-- By version and context, the offered actions that the μ table lacks. With one, μ* is unknown.
SELECT version, context_id, spelling, action, 0 AS rank, true AS lacks_mu
FROM {{ ref("raw_offers") }}
JOIN {{ ref("context_keys") }} USING (context_code)
JOIN {{ ref("offer_spellings") }} USING (spelling)
CROSS JOIN (SELECT version FROM {{ ref("versions") }})
ANTI JOIN {{ ref("action_means") }} USING (version, context_id, action)
