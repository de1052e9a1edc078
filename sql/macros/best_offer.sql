{# For judged_rows: `mu_star` and `best_action` among the actions on offer to a row. #}
{% macro best_on_offer() -%}
    ({{ among_offered("max(rival.mu)") }}) AS mu_star,
    ({{ among_offered("first(rival.action ORDER BY rival.mu DESC, rival.action)") }}) AS best_action
{%- endmacro %}

{# The joins that those need. Only the twin has any. #}
{% macro lookups_for_best() %}{% endmacro %}

{% macro among_offered(what) -%}
    SELECT {{ what }}
    {% if settings.available %}
    FROM unnest(logged.offer) AS offered (spelling)
    JOIN {{ ref("offer_spellings") }} AS spelled USING (spelling)
    JOIN {{ ref("action_means") }} AS rival ON rival.action = spelled.action
    WHERE
    {% else %}
    FROM {{ ref("catalogue_offers") }} AS entry
    JOIN {{ ref("action_means") }} AS rival USING (context_id, action)
    WHERE entry.valid_from <= slices.slice AND slices.slice < entry.valid_until AND
    {% endif %}
        rival.version = slices.version AND rival.context_id = pair.context_id
{%- endmacro %}
