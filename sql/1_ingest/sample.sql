-- The first rows of a part, with a column for each path.
SELECT
    {% for path in paths %}
    {{ path | map("identifier") | join(".") }} AS {{ path | join(".") | identifier }},
    {% else %}
    NULL AS unnamed
    {% endfor %}
FROM read_parquet({{ [part.path] | file_list }}, hive_partitioning = false, can_have_nan = true)
WHERE {{ keep | join(" AND ") or "true" }}
LIMIT {{ rows }}
