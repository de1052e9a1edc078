SELECT
    NULL::VARCHAR AS basis, NULL::VARCHAR AS via, NULL::BOOLEAN AS settled,
    NULL::DOUBLE AS lift_ignoring_time, NULL::BOOLEAN AS misled_by_time, NULL::BOOLEAN AS other_hours,
    NULL::BOOLEAN AS uneven_rejects, NULL::BOOLEAN AS random_play_differs
WHERE false
