{% set span = "tick IS NULL OR tick BETWEEN " ~ first ~ " AND " ~ last %}
-- What the reward rows show of a join that has gone wrong. Rows from before the log began, or from
-- after it ended, are not expected to match.
SELECT
    count(*) FILTER ({{ span }}) AS in_span,
    count(*) FILTER (outcome = 'unmatched' AND ({{ span }})) AS unmatched_in_span,
    count(*) FILTER (outcome = 'unmatched' AND ({{ span }}) AND coalesce(tick >= {{ settled }}, true)) AS unmatched_once_settled,
    count(*) FILTER (outcome = 'joined' AND copy > 1 AND tick IS NOT NULL) AS twins,
    count(DISTINCT (path, round_row)) FILTER (outcome = 'joined') AS rewarded_rounds,
    max(round_tick) AS last_rewarded
FROM {{ ref("reward_outcomes") }}
