-- @table
{% from "macros/labels.sql" import joined %}
-- One row per context, without the columns that are also the segment: no two segments share those.
WITH reduced AS (
    SELECT context_id, list_select(parts, {{ shared_columns | literal }}::BIGINT[]) AS kept
    FROM {{ ref("context_ids") }}
)
SELECT
    context_id,
    min(context_id) OVER (PARTITION BY kept) AS shared_id,
    {{ joined("kept") }} AS shared_context
FROM reduced
