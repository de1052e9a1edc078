-- The sums of rewards by policy, segment and context, in each window from `first_window` on.
SELECT
    window_id, policy_id, segment_id, context_id, sum(rounds)::BIGINT AS rounds,
    {% for name in sums %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("strata") }}
WHERE window_id >= {{ first_window }}
GROUP BY ALL
