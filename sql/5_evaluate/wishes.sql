-- @table
-- One row per situation and action that the target would play, were everything on offer.
WITH wanted AS (
    {% if settings.target_probability %}
    SELECT situation, '' AS action, 0e0 AS probability, 1 AS rank FROM {{ ref("situations") }} WHERE false
    {% elif settings.has_rules %}
    SELECT situation, action, 1e0 AS probability, rank
    FROM {{ ref("situations") }}
    JOIN {{ ref("target_rules") }} ON rule_id = candidate::INTEGER
    {% elif settings.target_action %}
    SELECT situation, candidate AS action, 1e0 AS probability, 1 AS rank FROM {{ ref("situations") }}
    {% elif settings.target == "uniform" and (settings.has_offers or settings.slate) %}
    SELECT situation, unnest(actions) AS action, 1 / len(actions) AS probability, 1 AS rank
    FROM (SELECT situation, list_distinct(offered) AS actions FROM {{ ref("situations") }})
    {% else %}
    SELECT situation, action, target AS probability, 1 AS rank
    FROM {{ ref("situations") }}
    JOIN {{ ref("target") }} USING (context_id)
    {% endif %}
)
SELECT wanted.*, coalesce(list_contains(offered, action), true) AS on_offer
FROM wanted
JOIN {{ ref("situations") }} USING (situation)
{% if settings.slate %}
QUALIFY passed_over <= count(*) FILTER (on_offer) OVER (
    PARTITION BY situation ORDER BY rank, action ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
{% endif %}
