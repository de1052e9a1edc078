-- @table main
-- One row per thing that can become of a reward row.
{% if settings.rewards %}
SELECT outcome, count(file_row) AS reward_rows, coalesce(fsum(reward) FILTER (problem IS NULL), 0) AS reward
FROM unnest(['joined', 'late', 'early', 'pending', 'filtered', 'unmatched', 'repeated', 'unreadable'])
    WITH ORDINALITY AS outcomes (outcome, place)
LEFT JOIN {{ ref("reward_outcomes") }} USING (outcome)
GROUP BY outcome, place
ORDER BY place
{% else %}
SELECT '' AS outcome, 0::BIGINT AS reward_rows, 0e0 AS reward WHERE false
{% endif %}
