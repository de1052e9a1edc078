SELECT action_id FROM pairs ORDER BY pair_id
