SELECT
    NULL::VARCHAR AS policy, NULL::VARCHAR AS latest_from, NULL::VARCHAR AS latest_until,
    NULL::BIGINT AS latest_rounds, NULL::DOUBLE AS latest_reward, NULL::DOUBLE AS latest_usual_reward,
    NULL::VARCHAR AS latest_verdict, NULL::VARCHAR AS scored_until, NULL::DOUBLE AS latest_weight
WHERE false
