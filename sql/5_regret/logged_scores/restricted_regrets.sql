-- @table
-- The scan keeps no score but those of the played action and the best one.
SELECT DISTINCT policy, 'best_fixed_action' AS comparator, NULL::DOUBLE AS own_regret
FROM {{ ref("segment_contexts") }}
