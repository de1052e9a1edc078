-- Sound rounds by μ version, window and pair, with the policies pooled.
SELECT
    coalesce(supplied_version, 0) AS version,
    window_id,
    pair_id,
    {% for name in sums %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
FROM {{ ref("cells") }}
JOIN {{ ref("slices") }} USING (slice_id)
WHERE slice_id BETWEEN {{ first_slice }} AND {{ last_slice }}
GROUP BY ALL
