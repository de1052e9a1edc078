SELECT segment_id
FROM {{ ref("segment_windows") }}
GROUP BY segment_id
ORDER BY sum(rounds) DESC, segment_id
LIMIT {{ most }}
