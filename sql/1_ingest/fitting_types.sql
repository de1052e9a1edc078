{% set date = "\\d{4}-\\d\\d-\\d\\d" %}
{% set time = "[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d+)?)?" %}
{% set zone = "(Z|[+-]\\d\\d(:?\\d\\d)?)" %}
-- Whether each type holds every value of a text column without loss, as no number holds 007.
-- The narrowest comes first.
SELECT
    count(value) = 0 AS "NULL",
    bool_and(regexp_full_match(value, '0|-?[1-9]\d*') AND try_cast(value AS BIGINT) IS NOT NULL) AS "BIGINT",
    bool_and(regexp_full_match(
        value, '(?i)-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|-?inf(inity)?'
    )) AS "DOUBLE",
    bool_and(lower(value) IN ('true', 'false')) AS "BOOLEAN",
    {% for type, pattern in {"DATE": date, "TIMESTAMP": date ~ time, "TIMESTAMPTZ": date ~ time ~ zone}.items() %}
    bool_and(CASE
        WHEN regexp_full_match(value, '{{ pattern }}') THEN try_cast(value AS {{ type }}) IS NOT NULL
        ELSE false
    END) AS "{{ type }}",
    {% endfor %}
FROM (
    SELECT trim({{ name | identifier }}) AS value
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
)
WHERE value <> ''
