-- The chosen policies against each other in each segment and span of windows.
FROM (
    SELECT *, 1 AS first_window, {{ windows }} AS last_window
    FROM {{ ref("comparisons") }}
    WHERE dimension = 'policy'
    {% if by_period %}
    UNION ALL BY NAME
    FROM {{ ref("period_comparisons") }} WHERE dimension = 'policy'
    {% endif %}
)
WHERE (a IN {{ policies | literal }} OR b IN {{ policies | literal }})
    AND (segment IS NULL OR list_contains({{ segments | literal }}, segment))
ORDER BY a, b
