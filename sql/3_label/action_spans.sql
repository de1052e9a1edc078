-- @table work
-- One row per action: the windows between which it was on offer, and whether it came late or went.
{% if settings.has_offers %}
SELECT
    action, min(window_id) AS first_window, max(window_id) AS last_window,
    first_window > min(min(window_id)) OVER () AS appeared,
    last_window < max(max(window_id)) OVER () AS gone
FROM {{ ref("offered_actions") }}
GROUP BY action
{% else %}
-- Without offers, plays are the evidence. A learner drops an action by degrees, so an action counts
-- only if it was played often at that end of its span, and at that rate was long overdue beyond it.
WITH plays AS (
    FROM {{ ref("action_windows") }} JOIN {{ ref("actions") }} USING (action_id)
),
traffic AS (
    SELECT
        window_id, sum(rounds) AS window_rounds,
        sum(window_rounds) OVER (ORDER BY window_id) - window_rounds AS before,
        sum(window_rounds) OVER (ORDER BY window_id DESC) - window_rounds AS after
    FROM plays
    GROUP BY window_id
),
placed AS (
    SELECT
        *,
        window_id <= min(window_id) OVER (PARTITION BY action) + 1 AS at_start,
        window_id >= max(window_id) OVER (PARTITION BY action) - 1 AS at_end
    FROM plays
    JOIN traffic USING (window_id)
)
SELECT
    action, min(window_id) AS first_window, max(window_id) AS last_window,
    {% for name, end, beyond in (("appeared", "at_start", "before"), ("gone", "at_end", "after")) %}
    sum(rounds) FILTER ({{ end }}) >= 20
        AND sum(rounds) FILTER ({{ end }}) / sum(window_rounds) FILTER ({{ end }}) * min({{ beyond }}) >= 50 AS {{ name }},
    {% endfor %}
FROM placed
GROUP BY action
{% endif %}
