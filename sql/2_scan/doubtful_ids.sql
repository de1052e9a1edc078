-- @table lookup
-- The rows whose id may occur twice, and those that no reward could find, having no key.
SELECT path, file_row FROM {{ ref("repeated_ids") }}
{% if settings.rewards %}
UNION ALL
SELECT path, file_row FROM {{ ref("keyless_rows") }}
{% endif %}
