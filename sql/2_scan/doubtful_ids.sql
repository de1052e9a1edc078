-- The rows whose id may occur twice, and those that no reward could find, having none.
SELECT path, file_row FROM {{ ref("round_ids") }} SEMI JOIN {{ ref("repeated_hashes") }} USING (id_high)
{% if settings.rewards %}
UNION ALL
SELECT path, file_row FROM {{ ref("round_ids") }} WHERE id_low IS NULL
{% endif %}
