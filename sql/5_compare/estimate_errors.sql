-- One row per row of the strata and pair played in it, unless that is the best: how far one standard
-- error in each of the two estimated means moves the regret.
SELECT
    policy_id, segment_id, window_id, pairs.version, {{ stratum | join(", ") }},
    played.mean_id AS played_mean, -weight * played.error AS played_error,
    best.mean_id AS best_mean, weight * best.error AS best_error
FROM {{ ref("pair_strata") }} AS pairs
LEFT JOIN {{ ref("mean_errors") }} AS played
    ON played.version = pairs.version AND played.pair_id = pairs.pair_id
LEFT JOIN {{ ref("mean_errors") }} AS best
    ON best.version = pairs.version AND best.pair_id = pairs.best_pair_id
WHERE pairs.pair_id <> pairs.best_pair_id
