-- @view
{% from "macros/scored.sql" import gap_sums %}
-- The cells with the sums of their gaps. Every result is made from these. best_action is the best
-- on offer, and NULL where every action always is.
SELECT
    {% if settings.has_offers %}
    cells.* EXCLUDE (best_mu),
    {% else %}
    cells.*, NULL::VARCHAR AS best_action,
    {% endif %}
    window_id, slices.version, context_id,
    {{ gap_sums("mu", "best_mu" if settings.has_offers else "mu_star") }}
FROM {{ ref("cells_by_best_offer") if settings.has_offers else ref("cells") }} AS cells
JOIN {{ ref("versioned_slices") }} AS slices USING (slice_id)
JOIN {{ ref("means") }} ON mean_id = mean_offset + cells.pair_id
