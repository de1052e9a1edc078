-- The rows of one file, from 0, that have a reward. A row that SQL must judge is listed with NaN.
SELECT file_row - 1 AS row, 'NaN'::DOUBLE AS reward FROM {{ ref("doubtful_ids") }} WHERE path = {{ path | literal }}
{% if settings.rewards %}
UNION ALL
SELECT file_row - 1, coalesce(joined_reward, 'NaN') FROM {{ ref("round_rewards") }} WHERE path = {{ path | literal }}
{% endif %}
ORDER BY row
