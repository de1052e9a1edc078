-- Under offers, the costliest choices of one action over a better one that can still be changed:
-- both are still on offer, and the context's last μ still has them that way.
WITH switches AS (
    SELECT
        context, action, best_action, fsum(regret) AS total,
        total / fsum(total) OVER () AS regret_share,
        CASE WHEN max(regret) > total / 2 THEN arg_max(policy, regret) END AS mostly_under
    FROM {{ ref("better_offers") }}
    WHERE policy IN {{ policies | literal }}
    GROUP BY context, action, best_action
),
last_mu AS (
    SELECT context, action, arg_max(mu, version) AS mu,
        arg_max(mu_low, version) AS mu_low, arg_max(mu_high, version) AS mu_high
    FROM {{ ref("oracle") }}
    WHERE version <= (SELECT max(version) FROM {{ ref("strata") }})
    GROUP BY ALL
),
gone AS (
    SELECT action FROM {{ ref("action_spans") }} WHERE gone
)
SELECT switches.*, [best_action] AS best
FROM switches
LEFT JOIN last_mu AS played USING (context, action)
LEFT JOIN last_mu AS better ON better.context = switches.context AND better.action = best_action
WHERE switches.action NOT IN (FROM gone) AND best_action NOT IN (FROM gone)
    AND coalesce(better.mu_low > played.mu_high, better.mu > played.mu, true)
ORDER BY total DESC, switches.context, switches.action, best_action
LIMIT {{ most }}
