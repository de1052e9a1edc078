-- @table
-- One row for each combination of what the target's choice and its μ depend on.
SELECT situation, context_id, version, candidate, passed_over, offered, offer_scores
FROM {{ ref("target_rounds") }}
WHERE rowid IN (SELECT min(rowid) FROM {{ ref("target_rounds") }} GROUP BY situation)
