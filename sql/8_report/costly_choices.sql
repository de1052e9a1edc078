-- The plays that cost each chosen policy most. Under offers, the best action is the best that was
-- on offer in those rounds. Otherwise it is the best under the last μ that the policy met there.
WITH plays AS (
    {% if has_offers %}
    SELECT policy, context, action, best_action, weight, regret FROM {{ ref("better_offers") }}
    {% else %}
    SELECT policy, context, action, best_action, played.weight, played.regret
    FROM {{ ref("regret_by_action") }} AS played
    JOIN {{ ref("regret_by_context") }} USING (policy, context)
    WHERE played.regret > 0
    {% endif %}
),
-- A bound for each policy spares sorting all its plays.
bounds AS (
    SELECT policy, max(regret, {{ most }})[-1] AS least_shown, sum(count(*)) OVER ()::BIGINT AS total
    FROM plays
    GROUP BY policy
),
costliest AS (
    SELECT plays.*, regret / weight AS gap, total
    FROM plays
    JOIN bounds USING (policy)
    WHERE regret >= least_shown
    QUALIFY row_number() OVER (
        PARTITION BY policy ORDER BY regret DESC, context, action, best_action
    ) <= {{ most }}
)
SELECT costliest.*, coalesce(gone, false) AS best_has_gone
FROM costliest
LEFT JOIN {{ ref("action_spans") }} AS spans ON spans.action = best_action
WHERE policy IN {{ policies | literal }}
ORDER BY list_position({{ policies | literal }}, policy), regret DESC, context, costliest.action
