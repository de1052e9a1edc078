{% set rows, unit = ("target_rounds", "unit") if settings.evaluating else ("scored_rows", "unit_hash") %}
-- By policy: how far units that keep their action inflate the variance of the sums of 1 / propensity.
WITH habits AS (
    SELECT
        policy_id, {{ unit }} AS unit,
        fsum(weight) AS weight, fsum(pow(weight, 2)) AS weight_w2,
        fsum(weight / propensity) AS inverse, fsum(pow(weight / propensity, 2)) AS squares
    FROM {{ ref(rows) }} AS rounds
    WHERE propensity IS NOT NULL
    GROUP BY policy_id, {{ unit }}, action
),
units AS (
    SELECT
        policy_id, fsum(weight) AS total, pow(fsum(weight), 2) - fsum(weight_w2) AS pairs,
        fsum(inverse) AS stands_for, fsum(pow(inverse, 2)) AS together, fsum(squares) AS apart
    FROM habits
    GROUP BY policy_id, unit
)
SELECT
    policy_id,
    -- Two independent rounds agree once for each action that both offer. Where offers vary, that may be none.
    greatest(1, (
        fsum(together){{ " - fsum(pairs) * fsum(stands_for) / fsum(total)" if not settings.has_offers }}
    ) / fsum(apart)) AS design_effect
FROM units
GROUP BY policy_id
