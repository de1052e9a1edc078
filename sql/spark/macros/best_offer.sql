{# The twin of macros/best_offer.sql. Spark would read the log again for a subquery on each row. #}
{% macro best_on_offer() -%}
    {% set best = "get(filter(rivals, rival -> array_contains(offer, rival.spelling)), 0)" if settings.available else "get(rivals, 0)" %}
    {{ best }}.mu AS mu_star, {{ best }}.action AS best_action
{%- endmacro %}

{# `rivals` has the best action first. #}
{% macro lookups_for_best() -%}
    {% set period = "version" if settings.available else "slice_id" %}
    LEFT JOIN (
        SELECT
            {{ period }}, context_id,
            sort_array(collect_list(struct(-mu AS rank, action, mu{{ ", spelling" if settings.available }}))) AS rivals
        FROM {{ ref("action_means") }}
        {% if settings.available %}
        JOIN {{ ref("offer_spellings") }} USING (action)
        WHERE mu IS NOT NULL
        {% else %}
        JOIN {{ ref("catalogue_offers") }} USING (context_id, action)
        JOIN {{ ref("versioned_slices") }} USING (version)
        WHERE mu IS NOT NULL AND valid_from <= slice AND slice < valid_until
        {% endif %}
        GROUP BY ALL
    ) AS ranked ON ranked.{{ period }} = slices.{{ period }} AND ranked.context_id = pair.context_id
{%- endmacro %}
