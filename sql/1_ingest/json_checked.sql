-- One row per row of JSON. One that cannot be read has no text, and a problem that names its line.
WITH decoded AS (
    SELECT line, problem, no_round, try(decode(content)) AS text, file_row_number AS position
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false, file_row_number = true)
),
parsed AS (
    SELECT *, CASE WHEN regexp_matches(text, '^\s*\{') THEN try(json_keys(text)) END AS keys
    FROM decoded
),
judged AS (
    SELECT
        * REPLACE (
            CASE
                WHEN problem IS NOT NULL THEN problem
                WHEN text IS NULL THEN 'is not UTF-8 text'
                WHEN keys IS NULL THEN {{ broken | literal }}
                WHEN list_unique(keys) < len(keys) THEN 'has the key '''
                    || left(list_mode(keys), 60) || ''' twice'
            END AS problem
        )
    FROM parsed
)
SELECT
    position,
    CASE WHEN problem IS NULL THEN text END AS text,
    format('line {:,} {}', line, problem) AS problem,
    no_round
FROM judged
