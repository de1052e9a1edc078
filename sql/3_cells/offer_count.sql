SELECT count(*) AS pairs FROM {{ ref("raw_offers") }}
