-- What uniform play would have earned, by policy, segment and window.
SELECT
    policy_id, segment_id, window_id,
    {% for name in sums %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("uniform_strata") }}
GROUP BY ALL
