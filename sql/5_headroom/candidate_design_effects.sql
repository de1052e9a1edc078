{% from "macros/dialect.sql" import first_of %}
{# Each candidate's importance weight. Under `nothing` the terms are the outcome's own. #}
{% set ratios = {
    "nothing": "0e0",
    "rules": "CASE WHEN choice IS NULL THEN 1e0 WHEN choice = action THEN 1 / propensity ELSE 0e0 END",
    "top_score": "CASE WHEN gap = 0 THEN 1 / propensity ELSE 0e0 END",
    "no_exploration": "CASE WHEN propensity > 0.5 THEN 1 / propensity ELSE 0e0 END",
    "uniform": "1 / (propensity * " ~ (actions or "offer_size") ~ ")",
} %}
-- By policy, for each of some candidates and outcomes: the variance of the difference, or of the
-- importance weights, when each unit's rounds are summed first, over that when they are not.
WITH chosen AS (
    SELECT
        rounds.*,
        {% if "rules" in candidates %}
        CASE WHEN tick >= {{ held_out_from }} AND baseline IS NOT NULL
            THEN {{ first_of("ranking", "offered" if settings.has_offers else none) }}
        END AS choice,
        {% endif %}
    FROM {{ ref("scored_rows") }} AS rounds
    {% if "rules" in candidates %}
    LEFT JOIN {{ ref("rankings") }} USING (rule_id)
    LEFT JOIN {{ ref("kept_rules") }} USING (rule_id)
    {% endif %}
),
means AS (
    SELECT policy_id{% for outcome in outcomes %}, fsum(weight * {{ outcome }}) / fsum(weight) AS mean_{{ outcome }}{% endfor %}

    FROM {{ ref("scored_rows") }}
    GROUP BY policy_id
),
terms AS (
    SELECT
        policy_id, unit_hash,
        {% for key in candidates %}
        {% set ratio = ratios.get(key) or "CASE WHEN plays_" ~ key ~ " < 0 THEN 1e0 ELSE plays_" ~ key ~ " / propensity END" %}
        {% set ratio = ratio if key == "nothing" else "CASE WHEN propensity IS NULL THEN 1e0 ELSE " ~ ratio ~ " END" %}
        weight * ({{ ratio }} - 1) AS {{ key }}_excess,
        {% for outcome in outcomes %}
        weight * ({{ ratio }} - 1) * ({{ outcome }} - mean_{{ outcome }}) AS {{ key }}_{{ outcome }},
        {% endfor %}
        {% endfor %}
    FROM chosen
    JOIN means USING (policy_id)
),
units AS (
    SELECT policy_id, count(*) AS rounds{% for name in names %}, sum({{ name }}) AS {{ name }}{% endfor %}

    FROM terms
    GROUP BY policy_id, unit_hash
),
together AS (
    SELECT
        policy_id, count(*) AS units, sum(rounds * rounds) / sum(rounds) AS unit_size,
        {% for name in names %}
        fsum({{ name }} * {{ name }}) AS {{ name }}_together,
        {% endfor %}
    FROM units
    GROUP BY policy_id
),
apart AS (
    SELECT policy_id{% for name in names %}, fsum({{ name }} * {{ name }}) AS {{ name }}_apart{% endfor %}

    FROM terms
    GROUP BY policy_id
)
-- A few units cannot show that ratio, so their rounds are taken to repeat each other.
SELECT
    policy_id,
    {% for name in names %}
    CASE WHEN units < {{ fewest }} THEN unit_size ELSE greatest(1, {{ name }}_together / nullif({{ name }}_apart, 0)) END AS {{ name }},
    {% endfor %}
FROM together
JOIN apart USING (policy_id)
