{% from "macros/regret.sql" import informative_versions %}
-- The contexts in which the chosen policies lose most, with each action's gap under the last μ
-- version that scored a round there and tells actions apart. Costly actions come first, and
-- `best` holds the best of those that have not gone.
WITH totals AS (
    SELECT context, fsum(regret) AS regret, fsum(weight) AS weight
    FROM {{ ref("regret_by_context") }}
    WHERE policy IN {{ policies | literal }}
    GROUP BY ALL
),
largest AS (
    SELECT
        *,
        regret / nullif(fsum(regret) OVER (), 0) AS regret_share,
        weight / fsum(weight) OVER () AS round_share
    FROM totals
    ORDER BY regret DESC, weight DESC, context
    LIMIT {{ most }}
),
last_met AS (
    SELECT context, max(version) AS version
    FROM {{ ref("labelled_strata") }}
    SEMI JOIN largest USING (context)
    GROUP BY context
),
last_versions AS (
    SELECT context, informative.version
    FROM last_met
    ASOF JOIN (
        {{ informative_versions(ref("oracle") ~ " SEMI JOIN largest USING (context)", "context") }}
    ) AS informative USING (context, version)
),
played AS (
    SELECT
        context, action, fsum(regret) AS regret,
        first(policy ORDER BY regret DESC, policy) AS policy, max(regret) AS policy_regret
    FROM {{ ref("regret_by_action") }}
    SEMI JOIN largest USING (context)
    WHERE policy IN {{ policies | literal }}
    GROUP BY ALL
),
listed AS (
    SELECT
        context, action, gap, coalesce(gone, false) AS has_gone,
        gap - min(gap) FILTER (NOT has_gone) OVER (PARTITION BY context) AS gap_now, chance_best,
        coalesce(mu_high >= arg_min(mu_low, gap) FILTER (NOT has_gone) OVER (PARTITION BY context), false)
            AS may_be_best
    FROM {{ ref("oracle") }}
    JOIN last_versions USING (context, version)
    LEFT JOIN {{ ref("action_spans") }} USING (action)
),
actions AS (
    SELECT
        context,
        list(
            {
                'action': action, 'gap': gap, 'gap_now': gap_now, 'gone': has_gone,
                'may_be_best': may_be_best, 'chance_best': coalesce(chance_best, 0),
                'regret': coalesce(regret, 0),
                'mostly_under': CASE WHEN policy_regret > regret / 2 THEN policy END
            }
            ORDER BY regret DESC NULLS LAST, action
        ) AS actions,
        coalesce(list(action ORDER BY action) FILTER (gap_now = 0 AND NOT has_gone), []) AS best
    FROM listed
    LEFT JOIN played USING (context, action)
    GROUP BY context
)
FROM largest JOIN actions USING (context) ORDER BY regret DESC, weight DESC, context
