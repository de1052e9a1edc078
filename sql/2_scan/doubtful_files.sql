SELECT DISTINCT path FROM {{ ref("doubtful_ids") }}
