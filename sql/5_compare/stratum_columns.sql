FROM {{ ref("strata") }} LIMIT 0
