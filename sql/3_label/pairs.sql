-- @table
-- One row per context and action that is logged or listed. Ids count from 0 in label order.
WITH known AS (
    SELECT context, action FROM {{ ref("logged_pairs") }} WHERE context IS NOT NULL AND action IS NOT NULL
    UNION
    SELECT context, action FROM {{ ref("supplied_means") }}
),
{% for name in ("context", "action") %}
{{ name }}s AS (
    SELECT {{ name }}, (row_number() OVER (ORDER BY {{ name }}) - 1)::INTEGER AS {{ name }}_id
    FROM (SELECT DISTINCT {{ name }} FROM known)
){{ "," if not loop.last }}
{% endfor %}
SELECT
    (row_number() OVER (ORDER BY context_id, action_id) - 1)::INTEGER AS pair_id,
    context_id, action_id, context, action
FROM known
JOIN contexts USING (context)
JOIN actions USING (action)
