-- Whether each type holds every value of a text column without loss, as no number holds 007.
SELECT
    count(value) = 0 AS "NULL",
    bool_and(regexp_full_match(value, '0|-?[1-9]\d*') AND try_cast(value AS BIGINT) IS NOT NULL) AS "BIGINT",
    bool_and(regexp_full_match(
        value, '(?i)-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|-?inf(inity)?'
    )) AS "DOUBLE",
    bool_and(lower(value) IN ('true', 'false')) AS "BOOLEAN"
FROM (
    SELECT trim({{ name | identifier }}) AS value
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
)
WHERE value <> ''
