SELECT DISTINCT path FROM {{ ref("repeated_ids") }}
