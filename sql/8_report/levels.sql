-- The level that all rewards share, in each window that has one.
FROM {{ ref("reward_levels") }} WHERE level IS NOT NULL ORDER BY window_id
