FROM {{ ref("windows") }} ORDER BY window_id
