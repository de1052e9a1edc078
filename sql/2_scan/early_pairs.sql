{% from "macros/rows.sql" import log_rows with context %}
-- The distinct pairs among the first rows of the period: a lower bound that is quick to find.
SELECT count(DISTINCT hash({{ pair_keys | join(", ") }})) AS pairs
FROM (
    SELECT {{ pair_keys | join(", ") }}
    FROM ({{ log_rows(groups) }})
    WHERE tick >= {{ timeline.start }} AND tick < {{ timeline.end }}
    LIMIT {{ rows }}
)
