SELECT max(offer_size) AS actions FROM {{ ref("offered_counts") }}
