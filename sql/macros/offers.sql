{% from "macros/cells.sql" import judged, sound with context %}
{% from "macros/period.sql" import in_period %}

{# For a table that is made in parts from offer_parts, since offers may be as many as rounds.
   `offer_cells` are the part's sound cells, with context_id and offer_id, and `offers` has one row
   per offer_id and action on offer, with slice_id and context_id. #}
{% macro with_offers(part) -%}
    {% if settings.has_offer_lists %}
    {% set raw %}(
        SELECT 0 AS batch, *, {{ in_period("slice", timeline) }} AS in_period
        FROM read_parquet({{ part.paths | file_list }}, hive_partitioning = false, file_row_number = true)
        WHERE file_row_number >= {{ part.first_row }} AND file_row_number < {{ part.end_row }}
    ){% endset %}
    WITH listed_cells AS MATERIALIZED (
        SELECT cells.* REPLACE (list_distinct(offer) AS offer), context_id, row_number() OVER () AS offer_id
        FROM ({{ sound("(" ~ judged(raw) ~ ")") }}) AS cells
        JOIN {{ ref("pairs") }} USING (pair_id)
    ),
    offer_cells AS NOT MATERIALIZED (
        SELECT * EXCLUDE (offer), len(offer) AS offer_size FROM listed_cells
    ),
    offers AS NOT MATERIALIZED (
        SELECT offer_id, slice_id, context_id, action
        FROM (SELECT offer_id, slice_id, context_id, unnest(offer) AS spelling FROM listed_cells)
        JOIN {{ ref("offer_spellings") }} USING (spelling)
    )
    {% else %}
    WITH numbered_cells AS NOT MATERIALIZED (
        SELECT cells.*, context_id, (slice_id::BIGINT << 32) + context_id AS offer_id
        FROM {{ ref("cells") }}
        JOIN {{ ref("pairs") }} USING (pair_id)
        WHERE slice_id BETWEEN {{ part.first_slice }} AND {{ part.last_slice }}
    ),
    offers AS MATERIALIZED (
        SELECT DISTINCT offer_id, slice_id, context_id, action
        FROM (SELECT DISTINCT offer_id, slice_id, context_id FROM numbered_cells)
        JOIN {{ ref("slices") }} USING (slice_id)
        JOIN {{ ref("catalogue_offers") }} USING (context_id)
        WHERE valid_from <= slice AND slice < valid_until
    ),
    offer_cells AS NOT MATERIALIZED (
        FROM numbered_cells
        JOIN (SELECT offer_id, count(*) AS offer_size FROM offers GROUP BY ALL) USING (offer_id)
    )
    {% endif %}
{%- endmacro %}
