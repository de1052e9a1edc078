{% from "macros/regret.sql" import telling_versions %}
-- The contexts in which the chosen policies lose most, with each action's gap under the last μ
-- version that scored a round there and tells actions apart. Costly actions come first.
WITH totals AS (
    SELECT context, fsum(regret) AS regret, sum(rounds) AS rounds
    FROM regret_by_context
    WHERE policy IN {{ policies | literal }}
    GROUP BY ALL
),
largest AS (
    SELECT
        *,
        regret / nullif(fsum(regret) OVER (), 0) AS regret_share,
        rounds / sum(rounds) OVER () AS round_share
    FROM totals
    ORDER BY regret DESC, rounds DESC, context
    LIMIT {{ most }}
),
last_met AS (
    SELECT context, max(version) AS version
    FROM work.strata
    JOIN work.contexts USING (context_id)
    SEMI JOIN largest USING (context)
    GROUP BY context
),
last_versions AS (
    SELECT context, telling.version
    FROM last_met
    ASOF JOIN (
        {{ telling_versions("main.oracle SEMI JOIN largest USING (context)", "context") }}
    ) AS telling USING (context, version)
),
played AS (
    SELECT
        context, action, fsum(regret) AS regret,
        first(policy ORDER BY regret DESC, policy) AS policy, max(regret) AS policy_regret
    FROM regret_by_action
    SEMI JOIN largest USING (context)
    WHERE policy IN {{ policies | literal }}
    GROUP BY ALL
),
offers AS (
    SELECT
        context,
        list(
            {
                'action': action, 'gap': gap, 'regret': coalesce(regret, 0),
                'mostly_under': CASE WHEN policy_regret > regret / 2 THEN policy END
            }
            ORDER BY regret DESC NULLS LAST, action
        ) AS actions,
        list(action ORDER BY action) FILTER (gap = 0) AS best
    FROM main.oracle
    JOIN last_versions USING (context, version)
    LEFT JOIN played USING (context, action)
    GROUP BY context
)
FROM largest JOIN offers USING (context) ORDER BY regret DESC, rounds DESC, context
