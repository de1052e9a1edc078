{% from "macros/dialect.sql" import first_by %}
-- One row per round with a reward. If one of its rows cannot be read, neither can its reward.
SELECT
    path, round_row AS file_row,
    CASE WHEN count(problem) = 0 THEN
        {% if settings.reward_combine == "first" %}
        {{ first_by("reward", "tick, file_number, reward_outcomes.file_row") }}
        {% else %}
        {{ "fsum" if settings.reward_combine == "sum" else "max" }}(reward)
        {% endif %}
    END AS joined_reward
FROM {{ ref("reward_outcomes") }}
WHERE outcome = 'joined' OR (outcome = 'unreadable' AND path IS NOT NULL)
GROUP BY path, round_row
{# Lets each batch skip the rewards of other files. #}
{{ "ORDER BY path" if settings.engine == "duckdb" }}
