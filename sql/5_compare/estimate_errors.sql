-- One row per row of the strata and pair played in it, unless that is the best: how far one standard
-- error in each of the two estimated means moves the regret.
SELECT
    policy_id, segment_id, window_id, cells.version, {{ stratum | join(", ") }},
    played.mean_id AS played_mean, -weight * played.error AS played_error,
    best.mean_id AS best_mean, weight * best.error AS best_error
FROM {{ ref("best_pair_cells") }} AS cells
LEFT JOIN {{ ref("mean_errors") }} AS played
    ON played.version = cells.version AND played.pair_id = cells.pair_id
LEFT JOIN {{ ref("mean_errors") }} AS best
    ON best.version = cells.version AND best.pair_id = cells.best_pair_id
WHERE cells.pair_id <> cells.best_pair_id
