-- @table
{% from "macros/labels.sql" import joined, object_label, parts %}
{% set context_keys = log.keys.context | join(", ") %}
-- The raw pairs with their labels. Each spelling is labelled once, however many pairs have it.
WITH split AS (
    SELECT *, {{ parts(log.keys.context) }} AS parts
    FROM (SELECT DISTINCT context_code, {{ context_keys }} FROM {{ ref("raw_pairs") }})
),
contexts AS (
    SELECT *, {{ joined("parts") }} AS context FROM split
),
actions AS (
    SELECT action_code, {{ object_label("action_0") }} AS action
    FROM (SELECT DISTINCT action_code, action_0 FROM {{ ref("raw_pairs") }})
)
SELECT raw_pairs.*, parts, context, action
FROM {{ ref("raw_pairs") }}
LEFT JOIN contexts USING (context_code)
LEFT JOIN actions USING (action_code)
