-- Logged contexts for which the target gives no distribution over actions.
SELECT
    list(context ORDER BY context) FILTER (total IS NULL) AS missing,
    list((context, total) ORDER BY context) FILTER (abs(total - 1) > {{ slack | literal }}) AS uneven,
    (SELECT list(DISTINCT context ORDER BY context) FROM {{ ref("target_entries") }}) AS listed
FROM (SELECT DISTINCT context, total FROM {{ ref("target") }})
