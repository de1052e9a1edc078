-- What the reward rows show of a join that has gone wrong. Rows from before the log began, or from
-- after it ended, are not expected to match. Nor are those of the log's first `wait` ticks.
SELECT
    coalesce(sum(reward_rows) FILTER (in_span), 0) AS in_span,
    coalesce(sum(reward_rows) FILTER (outcome = 'unmatched' AND in_span), 0) AS unmatched_in_span,
    coalesce(sum(reward_rows) FILTER (outcome = 'unmatched' AND in_span AND coalesce(log_age >= {{ wait }}, true)), 0) AS unmatched_once_settled,
    coalesce(sum(twins), 0) AS twins,
    coalesce(sum(keyless) FILTER (outcome = 'unmatched'), 0) AS keyless,
    coalesce(sum(contested), 0) AS contested,
    max(last_rewarded) AS last_rewarded
FROM {{ ref("reward_tallies") }}
