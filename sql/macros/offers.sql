{% from "macros/cells.sql" import judged, sound with context %}
{% from "macros/period.sql" import in_period %}

{# For a table that is made in parts from offer_parts, since offers may be as many as rounds.
   `offer_cells` are the part's sound cells, with context_id, offer_id, offer_size and `offer`: a
   list of spellings, which offer_spellings turns into actions. #}
{% macro with_offers(part) -%}
    {% if settings.has_offer_lists %}
    {% set raw %}(
        SELECT
            0 AS batch, *, {{ in_period("slice", timeline) }} AS in_period,
            (file_index::BIGINT << 32) + file_row_number AS offer_id
        FROM read_parquet({{ part.paths | file_list }}, hive_partitioning = false, file_row_number = true)
        WHERE file_row_number >= {{ part.first_row }} AND file_row_number < {{ part.end_row }}
    ){% endset %}
    WITH offer_cells AS NOT MATERIALIZED (
        SELECT *, len(offer) AS offer_size FROM ({{ sound("(" ~ judged(raw, ["offer_id", "pair.context_id"]) ~ ")") }})
    )
    {% else %}
    WITH numbered_cells AS NOT MATERIALIZED (
        SELECT cells.*, context_id, (slice_id::BIGINT << 32) + context_id AS offer_id
        FROM {{ ref("cells") }}
        JOIN {{ ref("pairs") }} USING (pair_id)
        WHERE slice_id BETWEEN {{ part.first_slice }} AND {{ part.last_slice }}
    ),
    listed AS MATERIALIZED (
        SELECT offer_id, list(DISTINCT action) AS offer, count(DISTINCT action) AS offer_size
        FROM (SELECT DISTINCT offer_id, slice_id, context_id FROM numbered_cells)
        JOIN {{ ref("slices") }} USING (slice_id)
        JOIN {{ ref("catalogue_offers") }} USING (context_id)
        WHERE valid_from <= slice AND slice < valid_until
        GROUP BY offer_id
    ),
    offer_cells AS NOT MATERIALIZED (
        FROM numbered_cells JOIN listed USING (offer_id)
    )
    {% endif %}
{%- endmacro %}

{# By offer_id and `ranking`, the least `rank` of an action on offer. `cells` are offer_cells with
   the `ranking` that applies to each, and `ranks` has a row per ranking and action. #}
{% macro first_on_offer(cells, ranks) -%}
    SELECT offer_id, ranking, min(rank) AS rank
    FROM (
        SELECT offer_id, ranking, unnest(offer) AS spelling
        {% if settings.has_offer_lists %}
        FROM {{ cells }}
        {% else %}
        FROM (SELECT DISTINCT offer_id, ranking FROM {{ cells }}) JOIN listed USING (offer_id)
        {% endif %}
    )
    JOIN (SELECT ranking, spelling, rank FROM {{ ranks }} JOIN {{ ref("offer_spellings") }} USING (action))
        USING (ranking, spelling)
    GROUP BY ALL
{%- endmacro %}
