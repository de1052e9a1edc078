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
    -- A round without a choice adds nothing. A filter on it would seek each choice twice.
    SELECT
        policy_id, segment_id, unit_hash AS unit,
        weight * ((choice = action)::INTEGER / propensity - 1) AS excess,
        excess * (reward - baseline) AS gain,
        CASE WHEN excess IS NOT NULL THEN weight END AS counted
    FROM chosen
),
units AS (
    SELECT policy_id, segment_id, count(excess) AS rounds, sum(gain) AS gain, sum(excess) AS excess, sum(counted) AS counted
    FROM terms
    GROUP BY GROUPING SETS ((policy_id, unit), (policy_id, segment_id, unit))
),
{% set squares %}
fsum(gain * gain) - 2 * fsum(gain) / fsum(counted) * fsum(gain * counted)
            + pow(fsum(gain) / fsum(counted), 2) * fsum(counted * counted) AS of_gain,
        fsum(excess * excess) AS of_excess
{%- endset %}
together AS (
    SELECT
        policy_id, segment_id, count(excess) AS units, sum(rounds * rounds) / sum(rounds) AS unit_size,
        {{ squares }}
    FROM units
    GROUP BY policy_id, segment_id
    HAVING count(excess) > 0
),
apart AS (
    SELECT
        policy_id, segment_id,
        {{ squares }}
    FROM terms
    GROUP BY GROUPING SETS ((policy_id), (policy_id, segment_id))
)
SELECT
    together.policy_id, together.segment_id,
    CASE WHEN units < {{ fewest }} THEN unit_size ELSE greatest(
        1, together.of_gain / nullif(apart.of_gain, 0), together.of_excess / nullif(apart.of_excess, 0)
    ) END AS design_effect
FROM together
JOIN apart ON apart.policy_id = together.policy_id AND apart.segment_id IS NOT DISTINCT FROM together.segment_id
