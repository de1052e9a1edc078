-- @view
-- The cells that passed every row check. Without --weight, every row weighs 1.
SELECT
    * EXCLUDE (batch, fault),
    {% if not settings.weight %}
    rounds::DOUBLE AS weight, rounds::DOUBLE AS weight_w2,
    reward_sum AS reward_sum_w2, reward_squares AS reward_squares_w2,
    {% endif %}
FROM {{ ref("judged_cells") }}
WHERE fault = 0
