SELECT DISTINCT action_id, action FROM pairs
