-- @table work in parts from slice_ranges
{% from "macros/scored.sql" import summed_moments %}
-- One row per policy, segment, window, μ version and context: all that comparisons need.
-- Under scores, each policy's own model names the best action, so that would not tell rounds alike.
SELECT
    policy_id, segment_id, window_id, version, context_id,
    {{ "best_action," if settings.has_offers and not settings.scores }}
    {{ "level," if settings.feature }}
    {{ summed_moments(settings.weight) }}
    fsum(best_reward) AS best_reward,
    fsum(optimal_weight) AS optimal_weight
FROM {{ ref("scored_cells") }}
WHERE slice_id BETWEEN {{ part.first_slice }} AND {{ part.last_slice }}
GROUP BY ALL
