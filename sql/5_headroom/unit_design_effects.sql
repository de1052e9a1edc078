{% from "macros/dialect.sql" import first_of %}
-- By policy, and by policy and segment: the variance of the gain, or of the importance weights,
-- when each unit's rounds are summed first, over that when they are not. A few units cannot show
-- that ratio, so their rounds are taken to repeat each other.
WITH held_out AS (
    SELECT * FROM {{ ref("scored_rows") }} WHERE propensity IS NOT NULL AND tick >= {{ held_out_from }}
),
chosen AS (
    SELECT
        *,
        {{ first_of("ranking", "offered" if settings.has_offers else none) }} AS choice
    FROM held_out
    JOIN {{ ref("rankings") }} USING (rule_id)
    JOIN {{ ref("kept_rules") }} USING (rule_id)
),
terms AS (
    SELECT
        policy_id, segment_id,
        unit_hash AS unit,
        weight * ((choice = action)::INTEGER / propensity - 1) AS excess,
        excess * (reward - baseline) AS gain,
        weight
    FROM chosen
    WHERE choice IS NOT NULL
),
units AS (
    SELECT
        policy_id, segment_id, count(*) AS rounds,
        {% for term in ("gain", "excess", "weight") %}
        fsum({{ term }}) AS {{ term }}, fsum({{ term }} * {{ term }}) AS {{ term }}_squares,
        {% endfor %}
        fsum(gain * weight) AS products
    FROM terms
    GROUP BY GROUPING SETS ((policy_id, unit), (policy_id, segment_id, unit))
),
centred AS (
    SELECT *, fsum(gain) OVER groups / fsum(weight) OVER groups AS mean
    FROM units
    WINDOW groups AS (PARTITION BY policy_id, segment_id)
)
SELECT
    policy_id, segment_id,
    CASE WHEN count(*) < 50 THEN sum(rounds * rounds) / sum(rounds) ELSE greatest(
        1,
        fsum(pow(gain - mean * weight, 2))
            / nullif(fsum(gain_squares - 2 * mean * products + pow(mean, 2) * weight_squares), 0),
        fsum(pow(excess, 2)) / nullif(fsum(excess_squares), 0)
    ) END AS design_effect
FROM centred
GROUP BY policy_id, segment_id
