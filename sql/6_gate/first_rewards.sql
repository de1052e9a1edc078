-- The first reward row with each outcome that a message may have to show.
SELECT outcome, min(first_place) AS place
FROM {{ ref("reward_tallies") }}
WHERE outcome NOT IN ('joined', 'pending', 'filtered')
GROUP BY outcome
