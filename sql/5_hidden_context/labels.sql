-- The labels of one context and one action, either of which may be NULL.
SELECT
    any_value(context) FILTER (context_id = {{ context | literal }}) AS context,
    any_value(action) FILTER (action_id = {{ action | literal }}) AS action
FROM {{ ref("pairs") }}
