-- One row per window, and one for rows without a time: its sound rounds, and its rows by fault.
SELECT
    window_id,
    coalesce(sum(rounds) FILTER (fault = 0), 0)::BIGINT AS rounds,
    {% for fault in faults %}
    coalesce(sum(rounds) FILTER (fault = {{ fault.value }}), 0)::BIGINT AS {{ fault.name }},
    {% endfor %}
    coalesce(sum(rounds) FILTER (fault > 0), 0)::BIGINT AS rejected
FROM {{ ref("row_counts") }}
GROUP BY window_id
ORDER BY window_id
