SELECT valid_from::VARCHAR AS valid_from, context, action, mu
FROM {{ ref("oracle") }}
ORDER BY ALL
