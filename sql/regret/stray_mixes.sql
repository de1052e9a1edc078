-- One row per reference mix with contexts that neither the log nor the μ table has.
SELECT
    mix,
    list(context ORDER BY context) FILTER (context NOT IN (SELECT context FROM pairs)) AS unknown,
    bool_or(context IN (SELECT context FROM work.contexts)) AS joins,
    list(context ORDER BY context) AS listed,
    (SELECT list(context ORDER BY context) FROM work.contexts) AS logged
FROM mix_entries
GROUP BY mix
HAVING unknown IS NOT NULL OR NOT joins
ORDER BY mix
