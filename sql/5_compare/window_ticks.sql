{% set tick = "epoch_us" if clock == "timestamp" else "" %}
SELECT window_id, {{ tick }}(window_start) AS starts, {{ tick }}(window_end) AS ends
FROM {{ ref("windows") }}
ORDER BY window_id
