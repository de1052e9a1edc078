{% from "macros/convert.sql" import text %}
{% from "macros/labels.sql" import object_label %}
{# Reads each row's offer and scores during the scan. A list that cannot be read is NULL. #}

{# A list of any type, or text: JSON, or a list as Python prints it. #}
{% macro list_of(column, type, element) -%}
    {% set item_type = type.rpartition("[")[0] %}
    {% if type.endswith("]") and element == "VARCHAR" and item_type != "VARCHAR" -%}
        [{{ text("item", item_type) }} FOR item IN {{ column }}]
    {%- elif type.endswith("]") -%}
        try_cast({{ column }} AS {{ element }}[])
    {%- else -%}
        {% set value = text(column, type) %}
        CASE WHEN json_valid({{ value }}) THEN from_json({{ value }}, '["{{ element }}"]')
            ELSE try_cast({{ value }} AS {{ element }}[])
        END
    {%- endif %}
{%- endmacro %}

{# A map, a struct or text, as two lists. Making a MAP of text takes three times as long as reading it. #}
{% macro scored_actions(column, type) -%}
    {% if type.endswith("]") -%}
        NULL
    {%- elif type.startswith("MAP") -%}
        {% set are_floats = type.endswith(("DOUBLE)", "FLOAT)")) %}
        {% set map = "try_cast(" ~ column ~ " AS MAP(VARCHAR, " ~ ("DOUBLE" if are_floats else "VARCHAR") ~ "))" %}
        {% set scores = "map_values(" ~ map ~ ")" %}
        {actions: map_keys({{ map }}), scores: {{ scores if are_floats else read_scores(scores) }}}
    {%- else -%}
        {% set value = "to_json(" ~ column ~ ")" if type.startswith("STRUCT") else text(column, type) %}
        {% set requoted = "replace(" ~ value ~ ", '''', '\"')" %}
        {# Each list of one item gives that item a name, so that it is worked out once. #}
        [
            CASE WHEN len({{ as_set("found['actions']") }}) = len(found['actions']) THEN found END
            FOR found IN [
                {actions: json_keys(object), scores: {{ read_scores("json_extract_string(object, '$.*')") }}}
                FOR object IN [CASE
                    WHEN NOT regexp_matches({{ value }}, '^\s*\{') THEN NULL
                    WHEN json_valid({{ value }}) THEN {{ value }}
                    WHEN json_valid({{ requoted }}) THEN {{ requoted }}
                END]
            ]
        ][1]
    {%- endif %}
{%- endmacro %}

{# An unreadable score is NaN, which rejects its row. As NULL it would pass for an action not on offer. #}
{% macro read_scores(texts) -%}
    [CASE WHEN score IS NOT NULL THEN coalesce(try_cast(score AS DOUBLE), 'NaN'::DOUBLE) END FOR score IN {{ texts }}]
{%- endmacro %}

{# The typed columns that `offered_rows` reads. #}
{% macro offer_columns(layout) -%}
    {% set offer, scores = layout.column("available"), layout.column("scores") %}
    CAST({{ list_of(offer.name | identifier, offer.type, "VARCHAR") if offer else "NULL" }} AS VARCHAR[]) AS listed,
    {% set scored = "STRUCT(actions VARCHAR[], scores DOUBLE[])" %}
    {% if scores %}
    {% set name, is_map = scores.name | identifier, scores.type.startswith(("MAP", "STRUCT")) %}
    CAST({{ "NULL" if is_map else list_of(name, scores.type, "DOUBLE") }} AS DOUBLE[]) AS score_list,
    CAST({{ scored_actions(name, scores.type) }} AS {{ scored }}) AS score_map,
    {% elif settings.scores %}
    NULL::DOUBLE[] AS score_list, NULL::{{ scored }} AS score_map,
    {% endif %}
{%- endmacro %}

{# Labels are slow to make, so spellings are tried first. #}
{% macro place_in(list, action) -%}
    coalesce(
        list_position({{ list }}, {{ action }}),
        list_position([{{ object_label("other") }} FOR other IN {{ list }}], {{ object_label(action) }})
    )
{%- endmacro %}

{# Each spelling once. list_distinct builds a hash table for every row, which short lists do not repay. #}
{% macro as_set(list) -%}
    CASE
        WHEN len({{ list }}) <= 32 THEN [spelling FOR spelling, place IN {{ list }} IF list_position({{ list }}, spelling) = place]
        ELSE list_distinct({{ list }})
    END
{%- endmacro %}

{% macro offer_as_set(empty_if) -%}
    CASE WHEN {{ empty_if }} THEN [] ELSE {{ as_set("offer") }} END
{%- endmacro %}

{# Adds `logged_offer`, and `logged_scores` in its order. #}
{% macro aligned_rows(rows) -%}
    SELECT
        *,
        {% if not settings.available %}
        {# An object whose keys are those of all rows has NULL for an action that was not offered. #}
        list_where(score_map.actions, [score IS NOT NULL FOR score IN score_map.scores]) AS logged_offer,
        coalesce(score_list, [score FOR score IN score_map.scores IF score IS NOT NULL]) AS logged_scores
        {% elif settings.scores and not layouts | map("first") | map(attribute="lists_scores") | min %}
        listed AS logged_offer,
        coalesce(
            score_list, [score_map.scores[{{ place_in("score_map.actions", "offered") }}] FOR offered IN listed]
        ) AS logged_scores
        {% else %}
        listed AS logged_offer,
        {{ "score_list AS logged_scores" if settings.scores }}
        {% endif %}
    FROM ({{ rows }})
{%- endmacro %}

{# Adds `offer`, the actions on offer as spelled; and `offer_problem`, NULL for a sound row. With
   scores, also `offer_scores` in the same order, `mu`, `mu_star` and `best_spelling`. #}
{% macro offered_rows(rows) -%}
    WITH aligned AS ({{ aligned_rows(with_open_actions(rows) if settings.catalogue else rows) }}),
    narrowed AS (
        SELECT
            *,
            {% for name in ["offer", "scores"] if name == "offer" or settings.scores %}
            {% if settings.catalogue %}
            CASE WHEN list_has_all(open_actions, logged_offer) THEN logged_{{ name }} ELSE list_select(logged_{{ name }}, [
                place FOR place IN generate_series(1, len(logged_offer))
                IF {{ place_in("open_actions", "logged_offer[place]") }} IS NOT NULL
            ]) END
            {% else %}
            logged_{{ name }}
            {% endif %}
                AS {{ "offer" if name == "offer" else "offer_scores" }},
            {% endfor %}
        FROM aligned
    ),
    placed AS (
        SELECT *, {{ place_in("offer", "action_0") }} AS played FROM narrowed
    )
    SELECT
        *,
        {% if settings.scores %}
        offer_scores[played] AS mu,
        list_max(offer_scores) AS mu_star,
        offer[CASE WHEN mu = mu_star THEN played ELSE list_position(offer_scores, mu_star) END] AS best_spelling,
        {% endif %}
        CASE
            WHEN logged_offer IS NULL OR list_count(logged_offer) < len(logged_offer) THEN 'no_offer'
            {% if settings.scores %}
            WHEN len(logged_scores) <> len(logged_offer) THEN 'lengths'
            {% endif %}
            WHEN played IS NULL THEN 'not_offered'
            {% if settings.scores %}
            WHEN list_count(offer_scores) < len(offer)
                OR NOT coalesce(list_min(offer_scores) >= -1e100 AND mu_star <= 1e100, false) THEN 'no_score'
            WHEN len({{ as_set("offer") }}) = len(offer) THEN NULL
            WHEN list_unique(list_zip(offer, offer_scores)) > list_unique(offer) THEN 'two_scores'
            {% endif %}
        END AS offer_problem
    FROM placed
{%- endmacro %}

{# Adds `open_actions`: what the catalogue offers at the row's time and in its context. #}
{% macro with_open_actions(rows) -%}
    SELECT
        dated.*,
        (
            SELECT list(entry.action)
            FROM {{ ref("catalogue_entries") }} AS entry
            WHERE entry.valid_from <= dated.edition AND dated.edition < entry.valid_until
                {% for position in catalogue_contexts %}
                AND coalesce(entry.parts[{{ position }}] = {{ object_label("dated.context_" ~ (position - 1)) }}, entry.parts[{{ position }}] IS NULL)
                {% endfor %}
        ) AS open_actions
    FROM (
        SELECT typed.*, edition
        FROM ({{ rows }}) AS typed
        ASOF LEFT JOIN {{ ref("catalogue_editions") }} ON typed.tick >= edition
    ) AS dated
{%- endmacro %}

{% macro labelled_offer() -%}
    {% if settings.has_offer_lists -%}
        [{{ object_label("spelling") }} FOR spelling IN offer]
    {%- else -%}
        list_sort(list_distinct(open_actions))
    {%- endif %}
{%- endmacro %}
