{% from "macros/convert.sql" import text %}
{% from "macros/labels.sql" import id_label, object_label %}
{% from "macros/offer_lists.sql" import list_of %}
{% from "macros/source.sql" import failing, source %}
{% macro as_list(column) -%}
    {% set name = column.name | identifier %}
    {{ name if column.type.endswith("]") else list_of(name, column.type, "VARCHAR") }}
{%- endmacro %}
{% set id, clicked = layout.column("id"), layout.column("clicked") %}
{% set items = lists.values() | unique(attribute="name") | list %}
{% set action = lists.action_0.name | identifier %}
{% set once = layout.roles | selectattr(0, "in", settings.metric_keys.values() | reject("in", lists) | list) | map("last") %}
-- One row per item of a file that has a row per slate. A slate with no list of items keeps one row.
WITH slates AS (
    SELECT
        * REPLACE ({% for one in items %}{{ as_list(one) }} AS {{ one.name | identifier }}{{ ", " if not loop.last }}{% endfor %}),
        {{ failing(layout.where) if layout.where else "false" }} AS regretlab_filtered,
        {% if clicked %}
        {% set one = text(clicked.name | identifier, clicked.type) %}
        {% set several = list_of(clicked.name | identifier, clicked.type, "VARCHAR") %}
        [
            {{ object_label("spelling") }} FOR spelling IN coalesce(
                {{ several if clicked.type.endswith("]") else "CASE WHEN starts_with(trim(" ~ one ~ "), '[') THEN coalesce(" ~ several ~ ", [" ~ one ~ "]) ELSE [" ~ one ~ "] END" }}, []
            )
        ].list_distinct() AS regretlab_clicked,
        [{{ object_label("spelling") }} FOR spelling IN {{ list_of(action, lists.action_0.type, "VARCHAR") }}] AS regretlab_shown,
        {% endif %}
        {% if id %}
        {{ id_label(text(id.name | identifier, id.type)) }} AS regretlab_slate
        {% else %}
        {{ file.location | literal }} || ':' || regretlab_row AS regretlab_slate
        {% endif %}
    FROM ({{ source(layout, [file.path], none) }})
),
judged AS (
    SELECT
        *,
        CASE
            {% if layout.column("problem") %}
            WHEN regretlab_problem IS NOT NULL THEN regretlab_problem
            {% endif %}
            WHEN {{ action }} IS NULL THEN 'row ' || regretlab_row || ' has no list of items'
            {% for one in items %}
            WHEN len({{ one.name | identifier }}) <> len({{ action }}) THEN
                format('row {} has {} items, and {} values in {}', regretlab_row, len({{ action }}), len({{ one.name | identifier }}), {{ one.name | literal }})
            {% endfor %}
            {% if clicked %}
            WHEN NOT list_has_all(regretlab_shown, regretlab_clicked) THEN 'row ' || regretlab_row || ' has a click on an item that it did not show'
            {% endif %}
        END AS regretlab_flaw,
        unnest(generate_series(1, greatest(len({{ action }}), 1)))::SMALLINT AS regretlab_position
    FROM slates
)
SELECT
    * EXCLUDE (
        {{ "regretlab_clicked, regretlab_shown," if clicked }}
        {% for mark in ("regretlab_problem", "regretlab_no_round") if mark in layout.stored | map("last") %}{{ mark }}, {% endfor %}
        regretlab_path, regretlab_row, regretlab_filtered, regretlab_flaw
    ) REPLACE (
        {% for one in once %}
        CASE WHEN regretlab_position = 1 THEN {{ one.name | identifier }} END AS {{ one.name | identifier }},
        {% endfor %}
        {% for one in items %}
        CASE WHEN regretlab_flaw IS NULL THEN {{ one.name | identifier }}[regretlab_position] END AS {{ one.name | identifier }},
        {% endfor %}
    ),
    {% if clicked %}
    list_contains(regretlab_clicked, regretlab_shown[regretlab_position]) AS regretlab_reward,
    {% endif %}
    {{ "regretlab_slate || '/' || regretlab_position AS regretlab_id," if id }}
    regretlab_flaw AS regretlab_problem,
    regretlab_filtered OR coalesce(len({{ action }}) = 0 AND regretlab_flaw IS NULL, false) AS regretlab_no_round
FROM judged
ORDER BY regretlab_row, regretlab_position
