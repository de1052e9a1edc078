{% from "macros/groups.sql" import grouped with context %}
-- One row per group and bin of each aspect.
SELECT
    {{ grouping.by | join(", ") }}, kind, aspect, context_id, bin,
    round(fsum(rounds)) AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2,
    fsum(weight * list_size) / fsum(weight) AS list_size
FROM {{ grouped("mix_aspects", grouping) }}
{% if grouping.across_segments %}
WHERE NOT (kind = 'feature' AND lower(aspect) IN (SELECT lower(unnest({{ log.segment | list | literal }}::VARCHAR[]))))
{% endif %}
GROUP BY ALL
