-- One row per file of the log: a value that changes when the catalogue does within its span.
-- Later changes leave it alone.
WITH files AS (
    SELECT
        {% for name in ("path", "first", "last") %}
        unnest({{ spans | map(attribute=loop.index0) | list | literal }}) AS {{ name }},
        {% endfor %}
)
SELECT
    path,
    sum(md5_number_lower(
        to_json((parts, action, greatest(valid_from, first), least(valid_until - 1, last)))::VARCHAR
    ))::VARCHAR AS digest
FROM files
JOIN {{ ref("catalogue_entries") }} ON valid_from <= last AND first < valid_until
GROUP BY path
