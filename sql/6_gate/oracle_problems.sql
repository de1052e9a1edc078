-- One row per kind of problem in the μ table: how many entries have it, and the first.
SELECT
    problem, count(*) OVER (PARTITION BY problem) AS entries,
    file, file_row, context, action, value_text, coalesce(valid_from_text, '') AS valid_from_text
FROM {{ ref("judged_entries") }}
WHERE problem IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY problem ORDER BY file, file_row, action) = 1
ORDER BY problem
