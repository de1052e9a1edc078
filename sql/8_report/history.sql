-- One row for each of the latest runs, oldest first, with its policies' figures.
FROM (
    SELECT
        run_id, date_trunc('minute', min(created_at)) AS minute,
        bool_and(published) AS published, min(status) AS status,
        any_value(failed_checks) AS failed_checks, any_value(warned_checks) AS warned_checks,
        any_value(blocked_because) AS blocked_because,
        arg_max(period_end, (length(period_end), period_end)) AS period_end,
        any_value(latest_from) AS latest_from, any_value(latest_until) AS latest_until,
        fsum(latest_reward * latest_weight) / nullif(fsum(latest_weight), 0) AS latest_reward,
        -- What a round would usually have earned, if that is known for every policy.
        CASE WHEN count(latest_usual_reward) = count(latest_reward)
            THEN fsum(latest_usual_reward * latest_weight) / nullif(fsum(latest_weight), 0)
        END AS latest_usual_reward,
        fsum(latest_weight) AS latest_weight, count(latest_rounds) > 0 AS knows_latest,
        map_from_entries(list((policy, {
            'latest_reward': latest_reward,
            'latest_usual_reward': latest_usual_reward,
            'latest_rounds': latest_rounds,
            'latest_verdict': coalesce(latest_verdict, 'unknown'),
            'avg_reward': avg_reward
        }) ORDER BY policy) FILTER (policy IS NOT NULL)) AS policies,
        count(*) OVER () AS total
    FROM {{ ref("history") }}
    WHERE run_id <= (SELECT run_id FROM {{ ref("run") }})
    GROUP BY run_id
    ORDER BY run_id DESC
    LIMIT {{ most }}
)
ORDER BY run_id
