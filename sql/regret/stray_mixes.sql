-- Reference mixes that share no context with the log, with labels from both sides.
SELECT
    mix,
    list(context ORDER BY context) AS listed,
    (SELECT list(context ORDER BY context) FROM work.contexts) AS logged
FROM mix_entries
GROUP BY mix
HAVING NOT bool_or(context IN (SELECT context FROM work.contexts))
ORDER BY mix
