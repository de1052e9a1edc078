-- One row per row of JSON, with a column for each field: as text, or in the given structure.
SELECT
    {% for name, _, structure in fields %}
        {% set value = "found[" ~ loop.index ~ "]" %}
    {{ "from_json(" ~ value ~ ", " ~ structure | literal ~ ")" if structure else value }} AS {{ name | identifier }},
    {% endfor %}
    problem AS regretlab_problem,
    no_round AS regretlab_no_round
FROM (
    SELECT
        {% if fields %}
        json_extract_string(text, {{ fields | map(attribute=1) | list | literal }}) AS found,
        {% endif %}
        position, problem, no_round
    FROM read_parquet({{ [path] | file_list }}, hive_partitioning = false)
) AS checked
ORDER BY checked.position
