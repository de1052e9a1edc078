SELECT pair_id, context, action FROM {{ ref("pairs") }} WHERE pair_id IN (SELECT unnest({{ pairs | literal }}))
