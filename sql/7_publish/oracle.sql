-- @table main
{% from "macros/time.sql" import moment %}
-- One row per μ version, context and action.
SELECT
    context, action, mu,
    {{ moment("valid_from::BIGINT", log.clock) }} AS valid_from,
    version, mu_star, gap
FROM {{ ref("means") }}
JOIN {{ ref("pairs") }} USING (pair_id)
JOIN {{ ref("versions") }} USING (version)
ORDER BY version, pair_id
