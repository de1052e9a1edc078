SELECT version, pair_id, mu FROM {{ ref("means") }} ORDER BY version
