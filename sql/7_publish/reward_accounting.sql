-- @table main
-- One row per thing that can become of a reward row.
{% if settings.rewards %}
SELECT
    outcome,
    coalesce(sum(reward_rows), 0)::BIGINT AS reward_rows,
    coalesce(fsum(reward) FILTER (outcome <> 'unreadable'), 0) AS reward,
    coalesce(sum(contested), 0)::BIGINT AS contested_rows
FROM unnest([
    'joined', 'late', 'early', 'pending', 'filtered', 'unmatched', 'repeated', 'unreadable', {{ "'excluded'" if rewards_excluded }}
]) WITH ORDINALITY AS outcomes (outcome, place)
LEFT JOIN (
    FROM {{ ref("reward_tallies") }}
    UNION ALL BY NAME
    SELECT 'excluded' AS outcome, {{ rewards_excluded }} AS reward_rows
) USING (outcome)
GROUP BY outcome, place
ORDER BY place
{% else %}
SELECT '' AS outcome, 0::BIGINT AS reward_rows, 0e0 AS reward, 0::BIGINT AS contested_rows WHERE false
{% endif %}
