-- The rows of one file, from 0, that have a reward. It is NaN for a row that SQL must judge.
SELECT file_row - 1 AS row, max(coalesce(reward, 'NaN')) AS reward
FROM (
    SELECT file_row, NULL::DOUBLE AS reward FROM {{ ref("doubtful_ids") }} WHERE path = {{ path | literal }}
    {% if settings.rewards %}
    UNION ALL
    SELECT file_row, joined_reward FROM {{ ref("round_rewards") }} WHERE path = {{ path | literal }}
    {% endif %}
)
GROUP BY row
ORDER BY row
