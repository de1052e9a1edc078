-- One row per policy: what it earned a round in each of its windows, and the weight of those.
WITH by_window AS (
    SELECT
        policy, window_id, fsum(weight) AS weight,
        fsum({{ "-regret" if by_mu else "reward_sum" }}) / fsum(weight) AS mean
    FROM {{ ref("labelled_strata") }}
    {% if segment is not none %}
    WHERE segment = {{ segment | literal }}
    {% endif %}
    GROUP BY ALL
)
SELECT policy, list(window_id) AS windows, list(mean) AS means, list(weight) AS weights
FROM by_window
GROUP BY ALL
