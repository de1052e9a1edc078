{% from "macros/entries.sql" import entries %}
-- The first entry of a mix or a target policy that cannot be used.
SELECT
    file,
    file_row,
    CASE
        WHEN context IS NULL THEN 'the context is blank'
        WHEN action IS NULL THEN 'the action is blank'
        WHEN NOT coalesce(isfinite(value) AND value >= 0, false)
            THEN 'the {{ name }} ''' || left(value_text, 60)
                || ''' must be a plain number, zero or more, with no thousands separator'
        WHEN row_number() OVER (PARTITION BY source, context, action ORDER BY file, file_row) > 1
            THEN 'this is a second {{ name }} for ''' || left(context, 60) || '''; keep one'
    END AS problem
FROM ({{ entries(ref(table)) }})
QUALIFY problem IS NOT NULL
ORDER BY file, file_row
LIMIT 1
