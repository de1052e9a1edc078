{# Adds up the rounds that are alike. `sums` has the factors of each, as in rounds/sums.py. #}
{% macro merged(rounds, keys, sums) -%}
    SELECT
        {% for key in keys %}{{ key }}, {% endfor %}
        {% for name, factors in sums.items() %}
        CAST({{ "max" if name.startswith("max_") else "sum" }}({{ factors | join(" * ") or 1 }}) AS DOUBLE) AS {{ name }},
        {% endfor %}
    FROM (
        SELECT
            *,
            {% if has_propensities %}
            propensity > 0 AS has_propensity, if(propensity > 0, 1 / propensity, 0e0) AS inverse_propensity,
            CAST(floor(propensity * 9.99999e0) AS TINYINT) AS propensity_tenths,
            {% else %}
            false AS has_propensity,
            {% endif %}
            {{ "size(offer) AS offer_size," if settings.has_offer_lists }}
            {% if "regret" in sums %}
            mu_star - mu AS gap, if(mu = mu_star, 1e0, 0e0) AS is_optimal,
            {% endif %}
        FROM ({{ rounds }})
    )
    GROUP BY ALL
{%- endmacro %}
