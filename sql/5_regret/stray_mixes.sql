-- One row per reference mix with contexts that neither the log nor the μ table has.
SELECT
    mix,
    list(context ORDER BY context) FILTER (context NOT IN (SELECT context FROM {{ ref("pairs") }})) AS unknown,
    bool_or(context IN (SELECT context FROM {{ ref("context_ids") }})) AS joins,
    list(context ORDER BY context) AS listed,
    (SELECT list(context ORDER BY context) FROM {{ ref("context_ids") }}) AS logged
FROM {{ ref("mix_entries") }}
GROUP BY mix
HAVING unknown IS NOT NULL OR NOT joins
ORDER BY mix
