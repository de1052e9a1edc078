-- For each value of a column: its whole weight, and that in each window from `first` on.
WITH by_window AS (
    SELECT {{ by }}, window_id, fsum(weight) AS weight
    FROM {{ ref(table) }}
    WHERE true
    {% for name, values in only.items() %}
        AND {{ name }} IN {{ values | literal }}
    {% endfor %}
    GROUP BY ALL
)
SELECT
    {{ by }}, fsum(weight) AS weight,
    coalesce(list(window_id) FILTER (window_id >= {{ first }}), []) AS windows,
    coalesce(list(weight) FILTER (window_id >= {{ first }}), []) AS weights
FROM by_window
GROUP BY ALL
