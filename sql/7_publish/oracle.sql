-- @table main
{% from "macros/time.sql" import moment %}
-- One row per μ version, context and action.
SELECT
    context, action, mu,
    {{ moment("valid_from::BIGINT", log.clock) }} AS valid_from,
    version, mu_star, gap,
    {% for name in ("mu_low", "mu_high", "chance_best") %}
    {{ "" if oracle.has_noise else "NULL::DOUBLE AS" }} {{ name }},
    {% endfor %}
FROM {{ ref("means") }}
JOIN {{ ref("pairs") }} USING (pair_id)
JOIN {{ ref("versions") }} USING (version)
{% if oracle.has_noise %}
JOIN {{ ref("mu_intervals") }} USING (version, pair_id)
{% endif %}
ORDER BY version, pair_id
