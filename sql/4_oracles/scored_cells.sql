-- @view
{% from "macros/scored.sql" import gap_sums %}
-- The cells with the sums of their gaps. Every result is made from these.
SELECT cells.*, window_id, slices.version, context_id, {{ gap_sums("mu", "mu_star") }}
FROM {{ ref("cells") }}
JOIN {{ ref("versioned_slices") }} AS slices USING (slice_id)
JOIN {{ ref("means") }} ON mean_id = mean_offset + cells.pair_id
