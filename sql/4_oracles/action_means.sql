-- @table lookup
-- μ under the action's label, which is how offers name it.
SELECT version, context_id, action, mu FROM {{ ref("means") }} JOIN {{ ref("pairs") }} USING (pair_id, context_id)
