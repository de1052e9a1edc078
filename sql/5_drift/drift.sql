-- @table main
{% from "macros/time.sql" import moment %}
-- One row per change and pair that it moved.
SELECT
    window_id, {{ moment("window_start", log.clock) }} AS window_start,
    context, action, mean_before, mean_after, kind
FROM {{ ref("changed_pairs") }}
JOIN {{ ref("pairs") }} USING (pair_id)
JOIN (SELECT DISTINCT window_id, window_start FROM {{ ref("slices") }}) USING (window_id)
ORDER BY window_id, evidence_rank
