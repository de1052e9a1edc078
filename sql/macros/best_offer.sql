{# For judged_rows: `mu_star` and `best_action` among the actions on offer to a row. A ranking beside
   each row is several times faster than a subquery, until it gets long. #}
{% macro best_on_offer() -%}
    {% if offers_are_few %}
    {% set best = "list_min([list_position(rivals, spelling) FOR spelling IN logged.offer])" %}
    rival_mus[{{ best }}] AS mu_star, rival_actions[{{ best }}] AS best_action
    {% else %}
    ({{ among_offered("max(rival.mu)") }}) AS mu_star,
    ({{ among_offered("first(rival.action ORDER BY rival.mu DESC, rival.action)") }}) AS best_action
    {% endif %}
{%- endmacro %}

{% macro lookups_for_best() -%}
    {% if offers_are_few %}
    LEFT JOIN {{ ref("ranked_spellings") }} AS ranked
        ON ranked.version = slices.version AND ranked.context_id = pair.context_id
    {% endif %}
{%- endmacro %}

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
