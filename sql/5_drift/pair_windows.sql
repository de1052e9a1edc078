-- Sound rounds by μ version, window and pair, with the policies pooled. A slice lies inside one
-- version and one window.
SELECT
    slice_id,
    pair_id,
    {% for name in sums %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("cells") }}
WHERE slice_id BETWEEN {{ first_slice }} AND {{ last_slice }}
GROUP BY ALL
