SELECT version, context, action, mu FROM estimated_means JOIN pairs USING (pair_id)
