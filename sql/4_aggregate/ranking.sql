-- The actions in order of preference, for rounds to take the first on offer. A tie goes to the
-- first label.
SELECT {{ (ranked.on + ranked.gives) | join(", ") }}, offered_id
FROM (
    SELECT *, offered_id AS best_offer
    FROM {{ ref(ranked.table) }}
    {{ "LEFT" if not settings.has_offers }} JOIN {{ ref("offered_labels") }} USING (action)
)
ORDER BY rank, action
