-- Sound rounds by window, action and band of the played action's score. `unit` and `band` count from 0.
SELECT
    *,
    (dense_rank() OVER (ORDER BY action_id, score_band) - 1)::INTEGER AS unit,
    (dense_rank() OVER (ORDER BY score_band) - 1)::INTEGER AS band
FROM {{ ref("band_totals") }}
