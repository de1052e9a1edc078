-- For each policy whose gain is proven, the suggested rules that win most.
SELECT rules.*, count(*) OVER () AS total
FROM {{ ref("headroom_by_rule") }} AS rules
SEMI JOIN (FROM {{ ref("headroom_by_policy") }} WHERE proven) USING (policy)
WHERE gain > 0
QUALIFY row_number() OVER (PARTITION BY policy ORDER BY gain DESC, context) <= {{ most }}
ORDER BY gain DESC, policy, context
