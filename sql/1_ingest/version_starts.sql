SELECT valid_from FROM versions WHERE valid_from IS NOT NULL ORDER BY valid_from
