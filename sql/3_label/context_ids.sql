-- @table work
-- One row per logged context, with the value of each of its columns.
SELECT context_id, context, parts
FROM (SELECT context, any_value(parts) AS parts FROM {{ ref("logged_pairs") }} GROUP BY context)
JOIN (SELECT DISTINCT context_id, context FROM {{ ref("pairs") }}) USING (context)
