-- The nesting and the types that fit the value at a pointer on every line, or on the first ones.
-- An empty object says no more of the nesting than null does.
SELECT
    json_group_structure(replace(value, '{}', 'null')::JSON) AS structure,
    bool_or(regexp_matches(value, '\d{19}')) AS has_long_numbers
FROM (
    SELECT json_extract(text, {{ pointer | literal }}) AS value
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
    {% if most %}
    WHERE position < {{ most }}
    {% endif %}
)
