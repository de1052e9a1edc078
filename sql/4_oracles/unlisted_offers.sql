-- @table lookup
SELECT version, context_id, list(DISTINCT spelling) AS spellings FROM {{ ref("unlisted_actions") }} GROUP BY ALL
