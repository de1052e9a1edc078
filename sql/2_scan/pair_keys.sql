-- One row per context and action as logged. pair_id is NULL where either is blank.
SELECT {{ pair_keys | join(", ") }}, context, action, pair_id
FROM logged_pairs
LEFT JOIN pairs USING (context, action)
