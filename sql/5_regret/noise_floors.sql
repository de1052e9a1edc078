-- @view
-- The regret that each policy and segment would show if no action were better than another.
{% if oracle.has_noise %}
SELECT policy, segment, noise_floor
FROM {{ ref("noise_totals") }}
JOIN {{ ref("policies") }} USING (policy_id)
JOIN {{ ref("segments") }} USING (segment_id)
{% else %}
SELECT '' AS policy, '' AS segment, 0e0 AS noise_floor WHERE false
{% endif %}
