{# The cells' sums over logged propensities. A missing or impossible one is NULL, and adds nothing. #}
{% set propensity_sums = {
    "inverse": "weight / propensity",
    "inverse_squares": "weight * weight / propensity / propensity",
    "reward_inverse": "weight * reward / propensity",
    "reward_inverse_squares": "weight * weight * reward / propensity / propensity",
    "reward_squares_inverse_squares": "power(weight * reward / propensity, 2)",
    "max_inverse": "1 / propensity",
} if settings.target else {} %}
