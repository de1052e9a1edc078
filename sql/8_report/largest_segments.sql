-- The segments with the most rounds.
SELECT segment FROM {{ ref("regret_by_segment") }} GROUP BY segment ORDER BY fsum(weight) DESC, segment LIMIT {{ most }}
