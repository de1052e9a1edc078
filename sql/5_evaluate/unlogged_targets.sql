-- For one logging policy: each action that the target plays in a context where it was never logged.
WITH logged AS (
    SELECT DISTINCT context_id, context, action
    FROM {{ ref("evaluated_pairs") }}
    JOIN {{ ref("pairs") }} USING (pair_id)
    WHERE policy_id = {{ policy_id }}
),
played AS (
    {% if by_round %}
    SELECT context_id, action FROM {{ ref("scope_choices") }} WHERE policy_id = {{ policy_id }} AND scope = -1
    {% else %}
    SELECT context_id, action FROM {{ ref("target") }}
    {% endif %}
)
SELECT
    action,
    action IN (SELECT action FROM logged) AS logged_elsewhere,
    count(*) AS contexts,
    min(context) AS first_context
FROM played
ANTI JOIN logged USING (context_id, action)
JOIN (SELECT DISTINCT context_id, context FROM logged) USING (context_id)
GROUP BY ALL
ORDER BY logged_elsewhere, contexts DESC, action
