-- @table
-- One row per slice that the audit of propensities may test.
SELECT 'action' AS dimension, action_id AS slice, NULL::VARCHAR AS feature, action AS label FROM {{ ref("actions") }}
UNION SELECT 'action', action_id, NULL, action FROM {{ ref("offered_action_ids") }}
UNION ALL SELECT 'window', window_id, NULL, window_id::VARCHAR FROM {{ ref("windows") }}
UNION ALL SELECT 'segment', segment_id, NULL, segment FROM {{ ref("segments") }}
UNION ALL SELECT DISTINCT 'context', context_id, NULL, context FROM {{ ref("pairs") }}
UNION ALL SELECT 'feature', bin_id, feature, bin FROM {{ ref("feature_bins") }}
