-- @table main
-- One row per delay on a fixed ladder, up to the longest. It covers the scored rounds, and the
-- rows that count for them or would under a longer window.
{% if reward_feed and reward_feed.is_timed %}
WITH ladder AS (
    SELECT
        unnest({{ reward_feed.ladder | list | literal }}) AS delay,
        unnest({{ reward_feed.ladder.values() | list | literal }}) AS ticks
),
steps AS (
    SELECT waited AS ticks, sum(reward_rows) AS reward_rows, fsum(size) AS reward
    FROM {{ ref("reward_tallies") }}
    WHERE waited IS NOT NULL
    GROUP BY waited
)
SELECT
    delay,
    ticks / {{ 1e6 if timeline.clock == "timestamp" else 1 }} AS delay_seconds,
    coalesce(sum(reward_rows) OVER so_far, 0)::BIGINT AS reward_rows,
    coalesce(fsum(reward) OVER so_far, 0) / nullif((SELECT fsum(reward) FROM steps), 0) AS share
FROM ladder
LEFT JOIN steps USING (ticks)
WHERE ticks <= (SELECT max(ticks) FROM steps SEMI JOIN ladder USING (ticks))
WINDOW so_far AS (ORDER BY ticks)
ORDER BY ticks
{% else %}
SELECT '' AS delay, 0e0 AS delay_seconds, 0::BIGINT AS reward_rows, 0e0 AS share WHERE false
{% endif %}
