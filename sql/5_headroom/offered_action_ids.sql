-- @view
-- One row per action that was on offer. One that was never played gets an id past all others.
SELECT offered_id, action, coalesce(action_id, (SELECT count(*) FROM {{ ref("actions") }}) + offered_id)::INTEGER AS action_id
FROM {{ ref("offered_labels") }}
LEFT JOIN {{ ref("actions") }} USING (action)
