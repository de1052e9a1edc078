-- For one logging policy: each action that the target plays in a context where it was never logged.
WITH logged AS (
    SELECT DISTINCT context_id, action
    FROM {{ ref("cells") }}
    JOIN {{ ref("pairs") }} USING (pair_id)
    WHERE policy_id = {{ policy_id }}
)
SELECT
    action,
    action IN (SELECT action FROM logged) AS logged_elsewhere,
    count(*) AS contexts,
    min(context) AS first_context
FROM {{ ref("target") }}
ANTI JOIN logged USING (context_id, action)
WHERE context_id IN (SELECT context_id FROM logged)
GROUP BY ALL
ORDER BY logged_elsewhere, contexts DESC, action
