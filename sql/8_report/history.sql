-- One row for each of the latest runs, oldest first, with its policies' figures. Regret is left
-- out where it was noise, or measured against another comparator than this run's.
FROM (
    SELECT
        run_id, created_at, date_trunc('minute', created_at) AS minute, published, status,
        any_value(failed_checks) AS failed_checks, any_value(warned_checks) AS warned_checks,
        sum(rounds) AS rounds, fsum(avg_reward * rounds) / sum(rounds) AS avg_reward,
        map_from_entries(list((policy, {
            'avg_reward': avg_reward,
            'headroom': headroom,
            'avg_regret': CASE
                WHEN identified AND comparator = (SELECT comparator FROM {{ ref("run") }}) THEN avg_regret
            END
        })) FILTER (policy IS NOT NULL)) AS policies,
        count(*) OVER () AS total
    FROM {{ ref("history") }}
    GROUP BY run_id, created_at, published, status
    ORDER BY created_at DESC
    LIMIT {{ most }}
)
ORDER BY created_at
