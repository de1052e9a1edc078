FROM {{ ref("reward_delays") }} WHERE share IS NOT NULL ORDER BY delay_seconds
