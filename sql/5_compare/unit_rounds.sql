-- The strata by unit. A round without one stands alone.
SELECT
    policy_id, segment_id, window_id, {{ stratum | join(", ") }},
    unit_hash AS unit,
    count(*) AS rounds,
    {% for value, total, squares in (("gap", "regret", "gap_squares"), ("reward", "reward_sum", "reward_squares")) %}
    fsum(weight * {{ value }}) AS {{ total }},
    fsum(pow(weight, 2) * {{ value }}) AS {{ total }}_w2,
    fsum(pow(weight * {{ value }}, 2)) AS {{ squares }}_w2,
    {% endfor %}
    fsum(pow(weight, 2)) AS weight_w2,
    fsum(weight) AS weight
FROM {{ ref("scored_rows") }}
GROUP BY ALL
