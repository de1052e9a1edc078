{% from "macros/convert.sql" import let, matches, stop, text, text_double %}
{% from "macros/labels.sql" import object_label %}
{% from "macros/time.sql" import slice_start %}
{# The twin of macros/offer_lists.sql. #}

{# Text is read in the forms that both engines are known to read alike. Any other that has its
   brackets stops the scan. #}
{% set json_text = '"(?:[^"\\\\\\x00-\\x1f]|\\\\["\\\\/bfnrt]|\\\\u(?!0000)[\\da-fA-F]{4})*+"' %}
{% set python_text = "'[^'\"\\\\\\x00-\\x1f]*+'" %}
{% set whole = "0|-?[1-9]\\d{0,17}+" %}
{% set json_number = "-?(?:0|[1-9]\\d*+)(?:\\.\\d++)?(?:[eE][+-]?\\d{1,2}+)?" %}
{% set json_score = json_number ~ '|null|NaN|-?Infinity|"[\\w .+-]*+"' %}

{% macro is_series(value, opening, item, closing) -%}
    {% set spaced = "(?:" ~ item ~ ")[ \\t\\r\\n]*+" %}
    {{ matches(value, " *+" ~ opening ~ "[ \\t\\r\\n]*+(?:" ~ spaced ~ "(?:,[ \\t\\r\\n]*+" ~ spaced ~ ")*+)?" ~ closing ~ "[ \\t\\r\\n]*+") }}
{%- endmacro %}

{% macro is_bracketed(value, opening, closing) -%}
    {{ matches(value, "(?s)\\s*+" ~ opening ~ ".*" ~ closing ~ "\\s*+") }}
{%- endmacro %}

{% macro text_list(value, element) -%}
    {% set is_offer = element == "VARCHAR" %}
    {% set in_json = json_text ~ "|" ~ whole ~ "|true|false|null" if is_offer else json_score %}
    {# Python's spelling, or DuckDB's own, which has no quotes. #}
    {% set otherwise = python_text ~ "|[\\p{L}_][\\p{L}\\d_.-]*+" if is_offer else json_number ~ "|None|nan|-?inf|NULL" %}
    {# Spark puts NaN in quotes. #}
    {% set items = "from_json(" ~ value ~ ", 'ARRAY<STRING>')" %}
    CASE
        WHEN {{ is_series(value, "\\[", in_json, "\\]") }}
            THEN {{ items if is_offer else "transform(" ~ items ~ ", score -> btrim(score, '\"'))" }}
        WHEN {{ is_series(value, "\\[", otherwise, "\\]") }}
            THEN transform(
                regexp_extract_all({{ value }}, {{ otherwise | literal }}, 0),
                item -> if(lower(item) = 'null', NULL, btrim(item, '\''))
            )
        WHEN {{ is_bracketed(value, "\\[", "\\]") }} THEN {{ stop("this list", value) }}
    END
{%- endmacro %}

{% macro text_map(value) -%}
    {% set colon = " *+:[ \\t\\r\\n]*+" %}
    CASE
        WHEN {{ is_series(value, "\\{", json_text ~ colon ~ "(?:" ~ json_score ~ ")", "\\}") }}
            OR {{ is_series(value, "\\{", python_text ~ colon ~ json_number, "\\}") }}
            THEN transform_values(from_json({{ value }}, 'MAP<STRING, STRING>'), (key, score) -> btrim(score, '"'))
        WHEN {{ is_bracketed(value, "\\{", "\\}") }} THEN {{ stop("this map of scores", value) }}
    END
{%- endmacro %}

{% macro doubles(list, is_text) -%}
    {% set read = "if(item IS NULL, NULL, coalesce(" ~ text_double("item") ~ ", double('nan')))" %}
    {{ "transform(" ~ list ~ ", item -> " ~ read ~ ")" if is_text else "CAST(" ~ list ~ " AS ARRAY<DOUBLE>)" }}
{%- endmacro %}

{% macro offer_columns(layout) -%}
    {% set offer, scores = layout.column("available"), layout.column("scores") %}
    CAST(
        {% if not offer %}
        NULL
        {% elif offer.type == "VARCHAR[]" %}
        {{ offer.name | identifier }}
        {% elif offer.type.endswith("]") %}
        transform({{ offer.name | identifier }}, item -> {{ text("item", offer.type[:-2]) }})
        {% else %}
        {{ text_list(text(offer.name | identifier, offer.type), "VARCHAR") }}
        {% endif %}
    AS ARRAY<STRING>) AS listed,
    {% if settings.scores %}
        {% set name, type = (scores.name | identifier, scores.type) if scores else ("NULL", "VARCHAR") %}
        {% set is_list, is_map = type.endswith("]"), type.startswith("MAP") %}
        {% set is_text = type.endswith(("VARCHAR[]", "VARCHAR)")) or not (is_list or is_map) %}
        {% set list = "NULL::ARRAY<STRING>" if is_map else name if is_list else text_list(text(name, type), "DOUBLE") %}
        {% set map = "NULL::MAP<STRING, STRING>" if is_list else name if is_map else text_map(text(name, type)) %}
    {{ doubles(list, is_text) }} AS score_list,
    CAST(map_keys({{ map }}) AS ARRAY<STRING>) AS score_keys,
    {{ doubles("map_values(" ~ map ~ ")", is_text) }} AS score_values,
    {% endif %}
{%- endmacro %}

{# From 0, as `get` counts; below 0 or NULL if the list lacks the action. #}
{% macro index_in(list, action) -%}
    int(if(
        array_contains({{ list }}, {{ action }}),
        array_position({{ list }}, {{ action }}),
        array_position(transform({{ list }}, other -> {{ object_label("other") }}), {{ object_label(action) }})
    )) - 1
{%- endmacro %}

{% macro offer_as_set(empty_if) %}if({{ empty_if }}, array(), sort_array(array_distinct(offer))){% endmacro %}

{% macro offered_rows(rows) -%}
    WITH aligned AS (
        SELECT
            *,
            {{ "listed" if settings.available else "filter(score_keys, (key, place) -> get(score_values, place) IS NOT NULL)" }}
                AS logged_offer
        FROM ({{ with_open_actions(rows) if settings.catalogue else rows }})
    ),
    scored AS (
        SELECT
            *,
            {% if settings.scores %}
            coalesce(
                score_list,
                transform(logged_offer, offered -> get(score_values, {{ index_in("score_keys", "offered") }}))
            ) AS logged_scores,
            {% endif %}
            {% if settings.catalogue %}
            filter(
                transform(logged_offer, (offered, place) -> if(
                    array_contains(open_actions, offered) OR array_contains(open_actions, {{ object_label("offered") }}),
                    place, NULL
                )),
                place -> place IS NOT NULL
            ) AS open_places,
            {% endif %}
        FROM aligned
    ),
    narrowed AS (
        SELECT
            *,
            {% for name in ["offer", "scores"] if name == "offer" or settings.scores %}
            {{ "transform(open_places, place -> get(logged_" ~ name ~ ", place))" if settings.catalogue else "logged_" ~ name }}
                AS {{ "offer" if name == "offer" else "offer_scores" }},
            {% endfor %}
        FROM scored
    ),
    placed AS (
        SELECT *, {{ index_in("offer", "action_0") }} AS played FROM narrowed
    )
    SELECT
        *,
        {% if settings.scores %}
        get(offer_scores, played) AS mu,
        array_max(offer_scores) AS mu_star,
        get(offer, if(mu = mu_star, played, int(array_position(offer_scores, mu_star)) - 1)) AS best_spelling,
        {% endif %}
        CASE
            WHEN logged_offer IS NULL OR exists(logged_offer, one -> one IS NULL) THEN 'no_offer'
            {% if settings.scores %}
            WHEN size(logged_scores) <> size(logged_offer) THEN 'lengths'
            {% endif %}
            WHEN NOT coalesce(played >= 0, false) THEN 'not_offered'
            {% if settings.scores %}
            WHEN exists(offer_scores, one -> one IS NULL)
                OR NOT coalesce(array_min(offer_scores) >= -1e100 AND mu_star <= 1e100, false) THEN 'no_score'
            WHEN size(array_distinct(arrays_zip(offer, offer_scores))) > size(array_distinct(offer)) THEN 'two_scores'
            {% endif %}
        END AS offer_problem
    FROM placed
{%- endmacro %}

{# An entry may leave any context column blank, so there is a join for each way to do so. #}
{% macro with_open_actions(rows) -%}
    {% set starts, runs = editions() %}
    {% set ways = range(2 ** catalogue_contexts | length) %}
    WITH open_lists AS (
        SELECT
            edition,
            {% for position in catalogue_contexts %}
            coalesce(get(parts, {{ position - 1 }}), '') AS part_{{ position }},
            {% endfor %}
            collect_set(action) AS actions
        FROM explode(array({{ starts | join("L, ") }}L)) AS editions (edition)
        JOIN {{ ref("catalogue_entries") }} ON valid_from <= edition AND edition < valid_until
        GROUP BY ALL
    ),
    dated AS (
        SELECT
            *,
            {% for position in catalogue_contexts %}
            {{ object_label("context_" ~ (position - 1)) }} AS label_{{ position }},
            {% endfor %}
            {{ slice_start("tick", runs) }} AS edition
        FROM ({{ rows }})
    )
    SELECT dated.*, concat({% for way in ways %}coalesce(way_{{ way }}.actions, array()){{ ", " if not loop.last }}{% endfor %}) AS open_actions
    FROM dated
    {% for way in ways %}
    LEFT JOIN open_lists AS way_{{ way }} ON way_{{ way }}.edition = dated.edition
        {% for position in catalogue_contexts %}
        AND way_{{ way }}.part_{{ position }} = {{ "dated.label_" ~ position if way // 2 ** loop.index0 % 2 else "''" }}
        {% endfor %}
    {% endfor %}
{%- endmacro %}

{% macro labelled_offer() -%}
    {% if settings.has_offer_lists -%}
        transform(offer, spelling -> {{ object_label("spelling") }})
    {%- else -%}
        sort_array(array_distinct(open_actions))
    {%- endif %}
{%- endmacro %}
