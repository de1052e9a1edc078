-- @table main
-- One row per logged context, with the columns that make it up.
SELECT
    context,
    {% for index, name in context_columns.items() %}
    parts[{{ index }}] AS {{ name | identifier }},
    {% endfor %}
FROM {{ ref("context_ids") }}
WHERE context_id IN (SELECT context_id FROM {{ ref("segment_contexts") }})
ORDER BY context
