-- @view
SELECT pair_id, offered_id AS played_offer FROM {{ ref("pairs") }} JOIN {{ ref("offered_labels") }} USING (action)
