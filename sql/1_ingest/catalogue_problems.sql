-- The first entry of the catalogue that cannot be used.
SELECT
    file, file_row, valid_from_text, valid_until_text,
    CASE
        WHEN action IS NULL THEN 'action'
        WHEN valid_from_text IS NOT NULL AND valid_from_tick IS NULL THEN 'valid_from'
        WHEN valid_until_text IS NOT NULL AND valid_until_tick IS NULL THEN 'valid_until'
        WHEN valid_from_tick >= valid_until_tick THEN 'order'
    END AS problem
FROM {{ ref("dated_catalogue") }}
WHERE problem IS NOT NULL
ORDER BY file, file_row
LIMIT 1
