-- What a text feature of the sample holds. A comma as in 1,250 could mean either of two numbers.
WITH spellings AS (
    SELECT DISTINCT CAST({{ key }} AS VARCHAR) AS text
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
    WHERE {{ key }} IS NOT NULL
),
parsed AS (
    SELECT text, try_cast(replace(text, ',', '.') AS DOUBLE) AS number FROM spellings
)
SELECT
    count(number) AS numbers,
    count(*) FILTER (number != floor(number)) AS fractions,
    count(*) FILTER (number IS NULL) AS words,
    count(number) FILTER (contains(text, ',')) AS commas,
    count(*) FILTER (regexp_full_match(trim(text), '-?[1-9]\d{0,2},\d{3}')) AS unclear_commas,
    count(*) FILTER (text = '' OR text != trim(text)) AS padded
FROM parsed
