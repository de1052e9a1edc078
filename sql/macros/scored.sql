{# The contract of scored cells. Results add these sums up, and never ask where a gap came from. #}

{% set moments = ["weight", "reward_sum", "reward_squares", "regret", "gap_squares"] %}

{# The sums that an oracle adds to a cell whose rounds share one μ and one μ*. #}
{% macro gap_sums(mu, mu_star) -%}
    {% set gap = "(" ~ mu_star ~ " - " ~ mu ~ ")" %}
    {{ mu }} AS mu,
    weight * {{ mu }} AS mu_sum,
    weight * {{ mu_star }} AS best_reward,
    CASE WHEN {{ gap }} = 0 THEN weight ELSE 0 END AS optimal_weight,
    {% for suffix in ("", "_w2") %}
    weight{{ suffix }} * {{ gap }} AS regret{{ suffix }},
    weight{{ suffix }} * {{ gap }} * {{ gap }} AS gap_squares{{ suffix }}{{ "," if not loop.last }}
    {% endfor %}
{%- endmacro %}

{# The rows and the moments of a group of scored cells. Without weights, some need no second sum. #}
{% macro summed_moments(weighted) -%}
    sum(rounds)::BIGINT AS rounds,
    {% for suffix in ("", "_w2") %}
    {% for name in moments %}
    {% if not weighted and name == "weight" %}
    sum(rounds)::DOUBLE AS {{ name }}{{ suffix }},
    {% else %}
    fsum({{ name }}{{ suffix if weighted }}) AS {{ name }}{{ suffix }},
    {% endif %}
    {% endfor %}
    {% endfor %}
{%- endmacro %}
