{% from "macros/dialect.sql" import rows_for %}
{% from "macros/keyed_rows.sql" import coded_path %}
{% set metrics = reward_feed.metrics if settings.rewards else [] %}
-- The rows of a batch that have a reward, in order. A row that SQL must judge is listed with NaN.
SELECT * REPLACE ({{ coded_path(layouts) }})
FROM (
    SELECT path, file_row, 'NaN'::DOUBLE AS reward{% for key in metrics %}, 0e0 AS {{ key }}{% endfor %}

    FROM {{ rows_for(ref("doubtful_ids"), layouts) }}
    {% if settings.rewards %}
    UNION ALL
    SELECT path, file_row, coalesce(joined_reward, 'NaN'){% for key in metrics %}, joined_{{ key }}{% endfor %}

    FROM {{ rows_for(ref("round_rewards"), layouts) }}
    {% endif %}
)
ORDER BY 1, 2
