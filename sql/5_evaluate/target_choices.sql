-- @table
-- One row per situation and action that the target plays. Of its wishes that are on offer, those of
-- the best rank share the round. Where there are none, the round keeps its logged action.
WITH ranks AS (
    SELECT situation, rank, fsum(probability) AS total FROM {{ ref("wishes") }} WHERE on_offer GROUP BY ALL
),
chosen AS (
    SELECT situation, action, probability / total AS target
    FROM {{ ref("wishes") }}
    JOIN (SELECT situation, min(rank) AS rank, arg_min(total, rank) AS total FROM ranks GROUP BY ALL) USING (situation, rank)
    WHERE on_offer
)
{% if settings.target_probability %}
SELECT *, 0 AS context_id, 0e0 AS mu FROM chosen
{% elif settings.scores %}
SELECT situation, action, target, context_id, offer_scores[list_position(offered, action)] AS mu
FROM chosen
JOIN {{ ref("situations") }} USING (situation)
{% else %}
-- A pair that the model lacks gets its context's mean μ.
SELECT situation, action, target, context_id, coalesce(mu, context_mu) AS mu
FROM chosen
JOIN {{ ref("situations") }} USING (situation)
LEFT JOIN {{ ref("pairs") }} USING (context_id, action)
LEFT JOIN {{ ref("means") }} USING (version, context_id, pair_id)
JOIN (
    SELECT version, context_id, fsum(mu) / count(*) AS context_mu FROM {{ ref("means") }} GROUP BY ALL
) USING (version, context_id)
{% endif %}
