{# The one reason why a row is rejected, or 0, once it is joined to `groups`, `pair`,
   `slices` and the lookups below. scan/labelling.py does the same for parsed rounds. #}
{% macro final_fault() -%}
    CAST(CASE
        WHEN groups.policy_id IS NULL OR groups.segment_id IS NULL
            OR pair.pair_id IS NULL OR slices.slice_id IS NULL THEN {{ required_values_fault }}
        WHEN fault BETWEEN 1 AND {{ availability_fault }} THEN fault
        {% if settings.catalogue and not settings.has_offer_lists %}
        WHEN NOT EXISTS (
            SELECT 1 FROM {{ ref("catalogue_offers") }} AS entry
            WHERE entry.context_id = pair.context_id AND entry.action = pair.action
                AND entry.valid_from <= slices.slice AND slices.slice < entry.valid_until
        ) THEN {{ availability_fault }}
        {% endif %}
        {% if settings.oracle %}
        WHEN means.pair_id IS NULL THEN {{ oracle_coverage_fault }}
        {% if settings.available %}
        WHEN list_has_any(offer, unlisted.spellings) THEN {{ oracle_coverage_fault }}
        {% endif %}
        {% endif %}
        ELSE fault
    END AS TINYINT)
{%- endmacro %}

{% macro lookups_for_faults() -%}
    {% if settings.oracle %}
    LEFT JOIN {{ ref("means") }} ON mean_id = mean_offset + pair.pair_id
    {% if settings.available %}
    LEFT JOIN {{ ref("unlisted_offers") }} AS unlisted
        ON unlisted.version = slices.version AND unlisted.context_id = pair.context_id
    {% endif %}
    {% endif %}
{%- endmacro %}
