-- The first action that the target would show more than once in a slate, if there is one.
SELECT choices.action
FROM {{ ref("target_rounds") }}
JOIN {{ ref("target_choices") }} AS choices USING (situation)
GROUP BY slate_hash, choices.action
HAVING fsum(target) > 1 + {{ slack }}
ORDER BY 1
LIMIT 1
