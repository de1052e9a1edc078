-- One row per policy of a published run, with all else that a comparison must weigh.
SELECT
    policy, regret, avg_regret, identified, design_effect, versions,
    (SELECT min(window_start) FROM {{ ref("regret_by_window") }} AS w WHERE w.policy = p.policy) AS starts_at,
    (SELECT max(window_end) FROM {{ ref("regret_by_window") }} AS w WHERE w.policy = p.policy) AS ends_at
FROM {{ ref("regret_by_policy") }} AS p
JOIN {{ ref("policies") }} USING (policy)
JOIN {{ ref("design_effects") }} USING (policy_id)
JOIN (
    SELECT policy_id, map(list(version), list(rounds)) AS versions
    FROM (SELECT policy_id, version, sum(rounds)::BIGINT AS rounds FROM {{ ref("strata") }} GROUP BY ALL)
    GROUP BY policy_id
) USING (policy_id)
ORDER BY policy
