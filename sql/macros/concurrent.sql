{# Two policies at the same time, as the table `side_by_side`. It follows `compared`, and is the SQL
   twin of stats/concurrent.py. A log without times has one window here. #}
{% macro side_by_side() -%}
{% set sums = ("weight", "reward_sum", "regret") %}
cells AS (
    SELECT
        segment_id, bin, {{ "1" if log.clock == "file_order" else "window_id" }} AS time,
        fsum(weight) AS both_weight, fsum(weight_w2) AS both_w2, max(unit_size) AS unit_size,
        {% for group in "ab" %}
        {% for name in sums %}
        coalesce(fsum({{ name }}) FILTER (is_{{ group }} AND NOT is_partial), 0) AS {{ name }}_{{ group }},
        {% endfor %}
        {% endfor %}
    FROM (
        SELECT chosen.*, partial.window_id IS NOT NULL AS is_partial
        FROM chosen
        LEFT JOIN {{ ref("partial_windows") }} AS partial USING (policy_id, segment_id, window_id)
        WHERE test = 'strata'
    )
    GROUP BY ALL
),
sized AS (
    SELECT
        *,
        both_weight * fsum(both_weight) OVER () / fsum(both_w2) OVER () AS size,
        {{ fewest_rounds }} * max(unit_size) OVER () AS fewest,
        time - min(time) OVER () AS since_first
    FROM cells
),
thin AS (SELECT *, avg(size) OVER (PARTITION BY bin) < fewest AS is_thin FROM sized),
pooled AS (
    SELECT
        *,
        CASE
            WHEN NOT is_thin THEN bin
            WHEN fsum(size) OVER segment / count(DISTINCT time) OVER segment >= fewest THEN [segment_id::VARCHAR]
            ELSE []
        END AS pool,
        CASE WHEN is_thin
            THEN since_first // ceil({{ fewest_rounds }} * (max(since_first) OVER () + 1) / fsum(size) OVER ())::BIGINT
            ELSE since_first
        END AS stretch
    FROM thin
    WINDOW segment AS (PARTITION BY segment_id, is_thin)
),
stretches AS (
    SELECT pool, stretch, fsum(weight_a) AS own_a, fsum(weight_b) AS own_b, own_a * own_b / (own_a + own_b) AS common
    FROM pooled
    GROUP BY pool, stretch
    HAVING own_a > 0 AND own_b > 0
),
factors AS (
    SELECT
        pool, stretch,
        {% for group in "ab" %}
        common / own_{{ group }} * fsum(own_{{ group }}) OVER pools / fsum(common) OVER pools AS factor_{{ group }},
        {% endfor %}
    FROM stretches
    WINDOW pools AS (PARTITION BY pool)
),
weighed AS (
    SELECT
        {% for group in "ab" %}
        {% for name in sums %}
        fsum(factor_{{ group }} * {{ name }}_{{ group }}) AS {{ name }}_of_{{ group }},
        {% endfor %}
        {% endfor %}
        weight_of_a + weight_of_b AS share
    FROM pooled
    JOIN factors USING (pool, stretch)
    GROUP BY bin
    HAVING weight_of_a > 0 AND weight_of_b > 0
),
side_by_side AS (
    SELECT
        count(*) > 0 AND (
            SELECT greatest(min(time) FILTER (weight_a > 0), min(time) FILTER (weight_b > 0))
                <= least(max(time) FILTER (weight_a > 0), max(time) FILTER (weight_b > 0))
            FROM cells
        ) AS met,
        fsum(share * (regret_of_a / weight_of_a - regret_of_b / weight_of_b)) / fsum(share) AS gap_diff,
        fsum(share * (reward_sum_of_a / weight_of_a - reward_sum_of_b / weight_of_b)) / fsum(share) AS gain,
        fsum(share * reward_sum_of_b / weight_of_b) / fsum(share) AS base,
        -- Roughly: it takes rounds as independent, and the rewards' squares as their variance.
        (
            SELECT sqrt(
                fsum(reward_squares_w2) FILTER (is_a) / fsum(weight) FILTER (is_a) ^ 2
                + fsum(reward_squares_w2) FILTER (is_b) / fsum(weight) FILTER (is_b) ^ 2
            )
            FROM chosen
            WHERE test = 'strata'
        ) AS gain_error
    FROM weighed
)
{%- endmacro %}
