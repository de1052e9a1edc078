-- @table work
SELECT DISTINCT segment_id, segment, parts FROM {{ ref("group_keys") }} WHERE segment IS NOT NULL
