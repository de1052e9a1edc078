-- The totals of the chosen policies, with a row for each of them in every window.
SELECT
    policy, window_id,
    {% for name in ("weight", "regret", "best_reward", "reward_sum") %}
    coalesce(fsum({{ name }}), 0) AS {{ name }},
    {% endfor %}
FROM unnest({{ policies | literal }}) AS chosen(policy)
CROSS JOIN (SELECT window_id FROM {{ ref("windows") }})
LEFT JOIN {{ ref("labelled_strata") }} USING (policy, window_id)
GROUP BY policy, window_id
ORDER BY list_position({{ policies | literal }}, policy), window_id
