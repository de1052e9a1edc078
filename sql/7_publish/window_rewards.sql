-- The sums of rewards by `keys`, in each window from `first_window` on.
SELECT
    window_id, {{ keys | join(", ") }}, sum(rounds)::BIGINT AS rounds,
    {% for name in sums %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("strata") }}
WHERE window_id >= {{ first_window }}
GROUP BY ALL
