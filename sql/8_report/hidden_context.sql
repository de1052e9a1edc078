FROM {{ ref("hidden_context") }} ORDER BY policy
