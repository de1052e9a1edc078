{% set earned = "-regret" if by_mu else "reward_sum" %}
-- One row per policy: what it earned a round in each of its windows, and the weight of those.
-- If adjusted, that is beyond what it usually earns in the same segments and contexts.
WITH strata AS (
    SELECT
        policy, window_id, weight,
        {{ earned }}
        {% if adjusted %}
        - weight * fsum({{ earned }}) OVER alike / fsum(weight) OVER alike
        {% endif %}
        AS earned
    FROM {{ ref("labelled_strata") }}
    {% if segment is not none %}
    WHERE segment = {{ segment | literal }}
    {% endif %}
    WINDOW alike AS (PARTITION BY policy, segment, context)
),
by_window AS (
    SELECT policy, window_id, fsum(weight) AS weight, fsum(earned) / fsum(weight) AS mean
    FROM strata
    GROUP BY ALL
)
SELECT policy, list(window_id) AS windows, list(mean) AS means, list(weight) AS weights
FROM by_window
GROUP BY ALL
