{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/period.sql" import in_period %}
-- The distinct pairs among the first rows of the period: a lower bound that is quick to find.
SELECT
    count(DISTINCT hash({{ log.pair_keys | join(", ") }})) AS pairs,
    count(DISTINCT hash({{ log.keys.context | join(", ") }})) + count(DISTINCT action_0) AS labels
FROM (
    SELECT {{ log.pair_keys | join(", ") }}
    FROM ({{ log_rows(layouts) }})
    WHERE {{ in_period("tick", timeline) }}
    LIMIT {{ rows }}
)
