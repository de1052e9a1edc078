SELECT DISTINCT window_start, window_end FROM {{ ref("slices") }} ORDER BY ALL
