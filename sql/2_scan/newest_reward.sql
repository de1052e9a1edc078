-- The newest time in the rewards table, but for times that cannot have come yet.
SELECT max(tick) AS newest FROM {{ ref("reward_rows") }} WHERE tick <= {{ latest }}
