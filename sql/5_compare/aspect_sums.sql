-- By policy, segment, window and bin of each aspect of one kind, in a span of windows. Keys may repeat.
WITH chosen AS (
    SELECT
        aspect, policy_id, segment_id, window_id, context_id, bin,
        rounds, weight, weight_w2, weight * list_size AS listed
    FROM {{ ref("mix_aspects") }}
    WHERE kind = {{ kind | literal }} {{ "AND window_id BETWEEN " ~ windows | join(" AND ") if windows }}
)
{% if kind == "action_in_context" %}
-- These may be millions, and grouping would merge few of them.
FROM chosen
{% else %}
SELECT
    aspect, policy_id, segment_id, window_id, context_id, bin,
    fsum(rounds) AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2, fsum(listed) AS listed
FROM chosen
GROUP BY ALL
{% endif %}
