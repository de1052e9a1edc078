-- One row per version and logged pair, with the policies pooled.
SELECT totals.*, context_id AS context, action_id AS action
FROM {{ ref("pair_totals") }} AS totals
JOIN {{ ref("pairs") }} USING (pair_id)
ORDER BY version, pair_id
