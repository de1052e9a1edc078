SELECT pair_id, context, action FROM pairs WHERE pair_id IN (SELECT unnest({{ pairs | literal }}))
