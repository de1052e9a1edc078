SELECT
    NULL::VARCHAR AS latest_from, NULL::VARCHAR AS latest_until, NULL::DOUBLE AS latest_reward,
    NULL::VARCHAR AS latest_verdict, NULL::VARCHAR AS blocked_because, NULL::BIGINT AS latest_rounds,
    NULL::DOUBLE AS latest_usual_reward, NULL::DOUBLE AS latest_weight
WHERE false
