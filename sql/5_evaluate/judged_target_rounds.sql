-- @table
-- One row per scored round, with the target's probability of its action and the model's value of
-- the target's choice. `kept` marks a round in which the target leaves the logged action alone.
WITH valued AS (
    SELECT situation, fsum(target * mu) AS modelled FROM {{ ref("target_choices") }} GROUP BY ALL
),
thwarted AS (
    SELECT situation, fsum(probability) AS not_on_offer
    FROM {{ ref("wishes") }}
    JOIN (SELECT situation, min(rank) AS rank FROM {{ ref("wishes") }} GROUP BY ALL) USING (situation, rank)
    WHERE NOT on_offer
    GROUP BY ALL
)
SELECT
    rounds.* EXCLUDE (offered, offer_scores, wanted, candidate),
    coalesce(target_probability, choices.target, 0) AS target,
    coalesce(valued.modelled, rounds.mu) AS modelled,
    valued.modelled IS NULL AND target_probability IS NULL AS kept,
    coalesce(thwarted.not_on_offer, 0) AS not_on_offer
FROM {{ ref("target_rounds") }} AS rounds
LEFT JOIN {{ ref("target_choices") }} AS choices USING (situation, action)
LEFT JOIN valued USING (situation)
LEFT JOIN thwarted USING (situation)
