{% from "macros/faults.sql" import final_fault, lookups_for_faults with context %}
{% from "macros/sums.sql" import marks, reweighted, sums with context %}

{# Cells of the period under integer keys, each with the reason that it is rejected, or 0.
   `also` names further columns to keep. #}
{% macro judged(raw_cells, also=[]) -%}
    SELECT
        batch, policy_id, segment_id, slices.slice_id, pair.pair_id,
        {{ final_fault() }} AS fault,
        {{ marks | join(", ") }},
        {% for name in also %}{{ name }}, {% endfor %}
        {{ "offer," if settings.has_offer_lists }}
        rounds, {{ sums | join(", ") }}
    FROM {{ raw_cells }} AS raw_cells
    LEFT JOIN {{ ref("group_keys") }} AS groups USING ({{ log.group_keys | join(", ") }})
    LEFT JOIN {{ ref("pair_keys") }} AS pair USING ({{ log.pair_keys | join(", ") }})
    LEFT JOIN {{ ref("slice_keys") }} AS slices USING (slice)
    {{ lookups_for_faults() }}
    WHERE in_period
{%- endmacro %}

{# Those that passed every row check. Without --weight, every row weighs 1. #}
{% macro sound(judged_cells) -%}
    SELECT
        * EXCLUDE (batch, fault),
        {% if not settings.weight %}
        rounds::DOUBLE AS weight, rounds::DOUBLE AS weight_w2,
        {% for name in reweighted %}
        {{ name }} AS {{ name }}_w2,
        {% endfor %}
        {% endif %}
    FROM {{ judged_cells }}
    WHERE fault = 0
{%- endmacro %}
