{% from "macros/judged.sql" import judged_rows with context %}
{% set w = "weight" if settings.weight else "1e0" %}
-- The strata by unit. A round without one stands alone.
SELECT
    policy_id, segment_id, window_id, {{ stratum | join(", ") }},
    CASE WHEN unit IS NULL THEN hash(path, file_row) ELSE hash(unit) END AS unit,
    count(*) AS rounds,
    fsum({{ w }}) AS weight,
    fsum(pow({{ w }}, 2)) AS weight_w2,
    {% for value, total, squares in (("gap", "regret", "gap_squares"), ("reward", "reward_sum", "reward_squares")) %}
    fsum({{ w }} * {{ value }}) AS {{ total }},
    fsum(pow({{ w }}, 2) * {{ value }}) AS {{ total }}_w2,
    fsum(pow({{ w }} * {{ value }}, 2)) AS {{ squares }}_w2,
    {% endfor %}
FROM ({{ judged_rows(layouts, scored=true) }})
WHERE fault = 0
GROUP BY ALL
