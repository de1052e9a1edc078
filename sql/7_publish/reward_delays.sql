-- @table main
-- One row per delay on a fixed ladder, up to the longest. It covers the scored rounds, and the
-- rows that count for them or would under a longer window.
{% if reward_feed and reward_feed.is_timed %}
WITH ladder AS (
    SELECT
        unnest({{ reward_feed.ladder | list | literal }}) AS delay,
        unnest({{ reward_feed.ladder.values() | list | literal }}) AS ticks
),
arrivals AS (
    SELECT delay AS waited, reward
    FROM {{ ref("reward_outcomes") }}
    WHERE outcome IN ('joined', 'late') AND delay IS NOT NULL
    {% if settings.reward_combine != "sum" %}
    QUALIFY row_number() OVER (
        PARTITION BY path, round_row ORDER BY {{ "reward DESC," if settings.reward_combine == "max" }} tick, file_number, file_row
    ) = 1
    {% endif %}
),
steps AS (
    SELECT ticks, count(*) AS reward_rows, fsum(abs(reward)) AS reward
    FROM arrivals
    ASOF JOIN ladder ON waited < ticks
    GROUP BY ticks
)
SELECT
    delay,
    ticks / {{ 1e6 if timeline.clock == "timestamp" else 1 }} AS delay_seconds,
    coalesce(sum(reward_rows) OVER so_far, 0)::BIGINT AS reward_rows,
    coalesce(fsum(reward) OVER so_far, 0) / nullif((SELECT fsum(abs(reward)) FROM arrivals), 0) AS share
FROM ladder
LEFT JOIN steps USING (ticks)
WHERE ticks <= (SELECT max(ticks) FROM steps)
WINDOW so_far AS (ORDER BY ticks)
ORDER BY ticks
{% else %}
SELECT '' AS delay, 0e0 AS delay_seconds, 0::BIGINT AS reward_rows, 0e0 AS share WHERE false
{% endif %}
