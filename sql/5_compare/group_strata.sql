{% from "macros/groups.sql" import grouped with context %}
{% set second = ["weight", "weight_w2", "regret_w2", "gap_squares_w2", "reward_sum_w2", "reward_squares_w2"] %}
-- One row per group and stratum.
SELECT
    {{ (grouping.by + grouping.stratum) | join(", ") }},
    {% for name in ["regret", "reward_sum", "best_reward"] + (second if weighted else ["gap_squares", "reward_squares"]) %}
    fsum({{ name }}) AS {{ name }},
    {% endfor %}
    sum(rounds)::DOUBLE AS rounds
FROM {{ grouped("strata", grouping) }}
GROUP BY ALL
