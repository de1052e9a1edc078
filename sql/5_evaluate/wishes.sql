-- @table
{% from "macros/offer_lists.sql" import as_set %}
-- One row per situation and action that the target would play, were everything on offer.
WITH wanted AS (
    {% if settings.target_probability %}
    SELECT *, '' AS action, 0e0 AS probability, 1 AS rank FROM {{ ref("situations") }} WHERE false
    {% elif settings.has_rules %}
    SELECT *, 1e0 AS probability
    FROM {{ ref("situations") }}
    JOIN {{ ref("target_rules") }} ON rule_id = candidate::INTEGER
    {% elif settings.target_action %}
    SELECT *, candidate AS action, 1e0 AS probability, 1 AS rank FROM {{ ref("situations") }}
    {% elif settings.target == "uniform" and (settings.has_offers or settings.slate) %}
    {# It wishes only for what is on offer. #}
    SELECT situation, passed_over, NULL::VARCHAR[] AS offered, unnest(actions) AS action, 1 / len(actions) AS probability, 1 AS rank
    FROM (
        SELECT situation, passed_over, [one FOR one IN {{ as_set("offered") }} IF one IS NOT NULL] AS actions
        FROM {{ ref("situations") }}
    )
    {% else %}
    SELECT *, target AS probability, 1 AS rank
    FROM {{ ref("situations") }}
    JOIN {{ ref("target") }} USING (context_id)
    {% endif %}
)
SELECT situation, action, probability, rank, coalesce(list_contains(offered, action), true) AS on_offer
FROM wanted
{% if settings.slate %}
QUALIFY passed_over <= count(*) FILTER (on_offer) OVER (
    PARTITION BY situation ORDER BY rank, action ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
{% endif %}
