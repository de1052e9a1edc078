-- @view
-- The actions that are no longer on offer. One that is seldom offered must be well overdue.
{% if settings.has_offers %}
WITH traffic AS (
    SELECT
        window_id,
        sum(sum(rounds)) OVER (ORDER BY window_id) - sum(rounds) AS before,
        sum(sum(rounds)) OVER (ORDER BY window_id DESC) - sum(rounds) AS after,
        sum(sum(rounds)) OVER () AS total
    FROM {{ ref("group_windows") }}
    GROUP BY window_id
)
SELECT action
FROM {{ ref("action_spans") }}
JOIN (SELECT action, sum(rounds) AS offers FROM {{ ref("offered_actions") }} GROUP BY action) USING (action)
JOIN traffic AS opening ON opening.window_id = first_window
JOIN traffic AS closing ON closing.window_id = last_window
WHERE gone AND closing.after * offers / (closing.total - opening.before - closing.after) >= 5
{% else %}
SELECT action FROM {{ ref("action_spans") }} WHERE gone
{% endif %}
