-- How much more a round one policy earned than another, in each window that they shared.
WITH by_window AS (
    SELECT
        window_id, policy, fsum(weight) AS weight,
        fsum({{ "-regret" if by_mu else "reward_sum" }}) / fsum(weight) AS mean
    FROM {{ ref("labelled_strata") }}
    WHERE policy IN {{ [policy, rival] | literal }}
    {% if segment is not none %}
        AND segment = {{ segment | literal }}
    {% endif %}
    GROUP BY ALL
)
SELECT window_id, own.mean - rival.mean AS lead, 1 / (1 / own.weight + 1 / rival.weight) AS weight
FROM by_window AS own
JOIN by_window AS rival USING (window_id)
WHERE own.policy = {{ policy | literal }} AND rival.policy = {{ rival | literal }}
