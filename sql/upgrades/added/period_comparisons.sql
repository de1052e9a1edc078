SELECT
    NULL::VARCHAR AS basis, NULL::VARCHAR AS via, NULL::BOOLEAN AS settled,
    NULL::DOUBLE AS lift_ignoring_time, NULL::BOOLEAN AS misled_by_time, NULL::BOOLEAN AS other_hours,
    NULL::VARCHAR AS widened_for
WHERE false
