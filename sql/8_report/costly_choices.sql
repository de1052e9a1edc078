-- The plays that cost each chosen policy most, and a best action under the last μ that it met there.
SELECT policy, context, action, costly.weight, gap, costly.regret, best_action, total
FROM (
    SELECT *, count(*) OVER () AS total
    FROM {{ ref("regret_by_action") }}
    WHERE regret > 0
    QUALIFY row_number() OVER (PARTITION BY policy ORDER BY regret DESC, context, action) <= {{ most }}
) AS costly
JOIN {{ ref("regret_by_context") }} USING (policy, context)
WHERE policy IN {{ policies | literal }}
ORDER BY list_position({{ policies | literal }}, policy), costly.regret DESC, context, action
