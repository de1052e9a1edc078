-- @view
-- The scan has already summed the gaps, since every round has a μ of its own.
SELECT
    cells.* EXCLUDE (best_spelling), spelled.action AS best_action,
    window_id, version, context_id, mu_sum / weight AS mu
FROM {{ ref("cells") }}
JOIN {{ ref("versioned_slices") }} USING (slice_id)
JOIN {{ ref("pairs") }} USING (pair_id)
LEFT JOIN {{ ref("offer_spellings") }} AS spelled ON spelling = best_spelling
