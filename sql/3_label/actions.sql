-- @table
SELECT DISTINCT action_id, action FROM {{ ref("pairs") }}
