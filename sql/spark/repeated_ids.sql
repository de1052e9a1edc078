{% from "macros/ids.sql" import match_key %}
{% from "macros/rows.sql" import all_typed_rows with context %}
-- The rows whose id may occur twice.
WITH hashed AS (
    SELECT path, file_row, hash({{ match_key("id") }}) AS id_hash
    FROM ({{ all_typed_rows(layouts, true) }})
    WHERE id IS NOT NULL
)
SELECT path, file_row FROM (SELECT *, count(*) OVER (PARTITION BY id_hash) AS copies FROM hashed) WHERE copies > 1
