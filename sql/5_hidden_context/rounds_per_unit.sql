-- How many effective rounds the unit of a typical round has with its policy.
SELECT fsum(weight * weight) / fsum(weight_w2) AS rounds
FROM (
    SELECT fsum(weight) AS weight, fsum(weight * weight) AS weight_w2
    FROM {{ ref("scored_rows") }}
    GROUP BY policy_id, unit_hash
)
