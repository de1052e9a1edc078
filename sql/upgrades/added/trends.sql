SELECT NULL::VARCHAR AS basis, NULL::VARCHAR AS via, NULL::BOOLEAN AS settled, NULL::BIGINT AS turned_in_window
WHERE false
