FROM {{ ref("incidents") }} ORDER BY starts_at
