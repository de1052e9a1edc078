-- The scored rounds, with each unit's together.
SELECT
    policy_id, segment_id, window_id, {{ stratum | join(", ") }}, unit_hash,
    gap, reward{{ ", weight" if settings.weight }}
FROM {{ ref("scored_rows") }}
ORDER BY unit_hash, tick
