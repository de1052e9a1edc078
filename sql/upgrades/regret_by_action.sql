SELECT *, rounds::DOUBLE AS weight FROM main.regret_by_action
