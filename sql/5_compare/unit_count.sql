SELECT count(*) AS size FROM {{ ref("unit_rounds") }}
