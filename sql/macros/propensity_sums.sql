{# The cells' sums over logged propensities. A missing or impossible one is NULL, and adds nothing.
   A log without the column has none of these sums, and does not pay for them. #}

{% set w = "weight * " if settings.weight else "" %}
{% set ww = w ~ w %}
{% set inverse = "(1 / propensity)" %}
{% set propensity_sums = {
    "inverse": w ~ inverse,
    "reward_inverse": w ~ "reward * " ~ inverse,
    "reward_squares_inverse_w2": ww ~ "reward * reward * " ~ inverse,
    "inverse_squares": ww ~ inverse ~ " * " ~ inverse,
    "reward_inverse_squares": ww ~ "reward * " ~ inverse ~ " * " ~ inverse,
    "reward_squares_inverse_squares": ww ~ "reward * reward * " ~ inverse ~ " * " ~ inverse,
    "max_inverse": inverse,
    "propensity_sum": w ~ "propensity",
    "reward_propensity": w ~ "reward * propensity",
    "propensity_squares_w2": ww ~ "propensity * propensity",
} if has_propensities else {} %}

{# These are also needed under squared weights. #}
{% set reweighted = ["inverse", "reward_inverse", "propensity_sum"] if has_propensities else [] %}
