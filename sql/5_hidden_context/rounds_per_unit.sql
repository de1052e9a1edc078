-- How many effective rounds the unit of a typical round has with its policy.
SELECT fsum(weight * weight) / fsum(weight_w2) AS rounds
FROM (
    SELECT fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
    FROM {{ ref("unit_rounds") }}
    GROUP BY policy_id, unit
)
