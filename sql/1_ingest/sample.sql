-- The first rows of a file, with a column for each path.
SELECT
    {% for field in paths %}
    {{ field | map("identifier") | join(".") }} AS {{ field | join(".") | identifier }},
    {% else %}
    NULL AS unnamed
    {% endfor %}
FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false, can_have_nan = true)
WHERE {{ keep | join(" AND ") or "true" }}
LIMIT {{ rows }}
