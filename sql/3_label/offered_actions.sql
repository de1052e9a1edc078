-- @view
-- The rounds in which each action was on offer, by the length of the offer.
SELECT offered.*, window_id FROM {{ ref("offered_counts") }} AS offered JOIN {{ ref("slices") }} USING (slice_id)
