-- One row per version and logged pair, with the policies pooled.
SELECT
    version, pair_id, context_id AS context, action_id AS action,
    {% for name in ("weight", "reward_sum", "reward_squares") %}
    fsum({{ name }}) AS {{ name }},
    fsum({{ name }}{{ "_w2" if settings.weight }}) AS {{ name }}_w2,
    {% endfor %}
FROM {{ ref("cells") }}
JOIN {{ ref("versioned_slices") }} USING (slice_id)
JOIN {{ ref("pairs") }} USING (pair_id)
GROUP BY ALL
ORDER BY version, pair_id
