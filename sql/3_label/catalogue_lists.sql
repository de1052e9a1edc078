-- One row per action that the catalogue offers in each slice and context of the table `met`.
SELECT DISTINCT offer, offered_id
FROM met
JOIN {{ ref("slices") }} USING (slice_id)
JOIN {{ ref("catalogue_offers") }} USING (context_id)
JOIN {{ ref("offered_labels") }} USING (action)
WHERE valid_from <= slice AND slice < valid_until
ORDER BY offer
