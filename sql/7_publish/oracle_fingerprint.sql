-- The same for the same μ table, however its file was ordered or saved.
SELECT sha256(
    coalesce(sum(md5_number_lower(to_json((context, action, mu, valid_from))::VARCHAR)), 0)::VARCHAR
) AS fingerprint
FROM {{ ref("oracle") }}
