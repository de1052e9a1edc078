-- @table work
SELECT DISTINCT policy_id, policy FROM {{ ref("group_keys") }} WHERE policy IS NOT NULL
