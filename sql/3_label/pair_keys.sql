-- @table lookup
-- One row per context and action as logged. pair_id is NULL where either is blank.
SELECT context_code, action_code, {{ log.pair_keys | join(", ") }}, context, action, context_id, pair_id
FROM {{ ref("logged_pairs") }}
LEFT JOIN {{ ref("pairs") }} USING (context, action)
