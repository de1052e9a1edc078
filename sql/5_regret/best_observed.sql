-- @table
-- One row per policy: its reward had each round earned the best mean that was observed in that
-- context and stationary period, among the actions on offer.
{% if settings.has_offers %}
SELECT policy_id, fsum(best_reward) AS best_reward FROM {{ ref("best_observed_offers") }} GROUP BY ALL
{% else %}
SELECT policy_id, fsum(weight * mean_reward) AS best_reward
FROM {{ ref("strata") }}
JOIN {{ ref("window_periods") }} USING (window_id)
JOIN (
    SELECT period, context_id, max(mean_reward) AS mean_reward FROM {{ ref("observed_means") }} GROUP BY ALL
) USING (period, context_id)
GROUP BY ALL
{% endif %}
