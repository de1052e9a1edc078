-- @view
SELECT DISTINCT context_code, context_id FROM {{ ref("pair_keys") }} WHERE context_id IS NOT NULL
