-- One row per context and offered action, as they were logged.
SELECT DISTINCT {{ log.keys.context | join(", ") }}, unnest(offer) AS spelling
FROM {{ ref("raw_cells") }}
WHERE in_period
