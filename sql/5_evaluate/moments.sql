{% macro products(names, divisor="") -%}
    [{% for a in names %}{% for b in names %}fsum({{ [a, b] | sort | join(" * ") }}{{ divisor }}), {% endfor %}{% endfor %}]
{%- endmacro %}
-- One row per policy and scope, with the sums of stats.importance.Moments. Without propensities, the
-- target's choices of a pair are spread evenly over the rounds that logged it.
WITH weighed AS (
    SELECT
        rounds.*, 1 AS reach,
        {% if has_propensities %}
        kept::DOUBLE + target / propensity AS ratio
        {% else %}
        kept::DOUBLE + pair.chosen / pair.weight AS ratio
        {% endif %}
    FROM (SELECT *, {{ "segment_id" if by_segment else -1 }} AS scope FROM {{ ref("judged_target_rounds") }}) AS rounds
    {% if not has_propensities %}
    JOIN {{ ref("scope_choices") }} AS pair USING (policy_id, scope, context_id, action)
    {% endif %}
),
terms AS NOT MATERIALIZED (
    SELECT
        *,
        weight AS one_term,
        weight * reward AS reward_term,
        weight * ratio AS importance_term,
        weight * ratio * reward AS importance_reward_term,
        weight * reach * modelled AS modelled_term,
        weight * ratio * (reward - mu) AS correction_term
    {% if settings.slate and rounds.kind == "conditional" %}
    {# A position counts only as far as the target would have shown the earlier ones too. #}
    FROM (
        SELECT * REPLACE (
            product(ratio) OVER (slate ROWS UNBOUNDED PRECEDING) AS ratio,
            coalesce(product(ratio) OVER (slate ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 1) AS reach
        )
        FROM weighed
        WINDOW slate AS (PARTITION BY slate_hash ORDER BY place)
    )
    {% else %}
    FROM weighed
    {% endif %}
    WHERE times > 0
),
by_round AS (
    SELECT
        policy_id, scope,
        round(fsum(times))::BIGINT AS rounds,
        [{% for term in terms %}fsum({{ term }}), {% endfor %}] AS totals,
        {{ products(terms, " / times") }} AS products,
        max(ratio) AS largest_importance,
        least(min(modelled), min(mu) FILTER (ratio > 0)) AS lowest_mu,
        greatest(max(modelled), max(mu) FILTER (ratio > 0)) AS highest_mu,
        fsum(weight * not_on_offer) / fsum(weight) AS not_on_offer_share,
        fsum(weight * kept::DOUBLE) / fsum(weight) AS unchanged_share
    FROM terms
    GROUP BY ALL
)
{% if settings.unit or settings.slate %}
FROM by_round
JOIN (
    SELECT policy_id, scope, {{ products(terms) }} AS unit_products
    FROM (
        SELECT policy_id, scope, unit{% for term in terms %}, fsum({{ term }}) AS {{ term }}{% endfor %}

        FROM terms
        GROUP BY ALL
    )
    GROUP BY ALL
) USING (policy_id, scope)
{% else %}
FROM by_round
{% endif %}
