-- Sound rounds by window, action and band of the played action's score. `unit` and `band` count from 0.
SELECT
    window_id,
    action_id,
    (dense_rank() OVER (ORDER BY action_id, score_band) - 1)::INTEGER AS unit,
    (dense_rank() OVER (ORDER BY score_band) - 1)::INTEGER AS band,
    {% for name in sums %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("cells") }}
JOIN {{ ref("slices") }} USING (slice_id)
JOIN {{ ref("pairs") }} USING (pair_id)
GROUP BY window_id, action_id, score_band
