-- How many rounds the unit of a typical round has with its policy.
SELECT sum(rounds * rounds) / sum(rounds) AS rounds
FROM (SELECT sum(rounds)::DOUBLE AS rounds FROM {{ ref("unit_rounds") }} GROUP BY policy_id, unit)
