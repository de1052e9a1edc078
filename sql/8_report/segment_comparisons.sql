-- The chosen policies against each of the others, or against one rival, in each segment.
SELECT * EXCLUDE (reason, note)
FROM {{ ref("comparisons") }}
WHERE dimension = 'policy' AND segment IS NOT NULL
    AND list_has_any({{ policies | literal }}, [a, b])
    AND b IN (SELECT policy FROM {{ ref("regret_by_policy") }})
{% if rival is not none %}
    AND b = {{ rival | literal }}
{% endif %}
ORDER BY a, b, segment
