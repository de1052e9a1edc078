-- One row per logged context, with the columns that make it up.
SELECT
    context,
    {% for index, name in columns %}
    parts[{{ index }}] AS {{ name | identifier }},
    {% endfor %}
FROM work.contexts
WHERE context_id IN (SELECT context_id FROM segment_contexts)
ORDER BY context
