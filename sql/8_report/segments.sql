-- The policies within the segments that hold the most regret, with the verdicts on their mixes.
WITH largest AS (
    SELECT segment, fsum(regret) AS segment_regret
    FROM {{ ref("regret_by_segment") }}
    GROUP BY segment
    ORDER BY segment_regret DESC, segment
    LIMIT {{ most }}
)
SELECT standings.*, total_reward / weight AS avg_reward
FROM ({% include "report/segment_standings.sql" %}) AS standings
JOIN largest USING (segment)
WHERE policy IN {{ policies | literal }}
ORDER BY segment_regret DESC, segment, list_position({{ policies | literal }}, policy)
