{# The one definition of a label, for logs and small tables alike. A blank is NULL. #}
{% macro label(value) -%}
    {% set trimmed = "trim(nfc_normalize(" ~ value ~ "), ' \t\r\n\u00a0')" %}
    CASE
        WHEN lower({{ trimmed }}) IN ('true', 'false') THEN lower({{ trimmed }})
        ELSE nullif(regexp_replace({{ trimmed }}, '^(0|-?[1-9]\d*)\.0+$', '\1'), '')
    END
{%- endmacro %}

{# Labels are slow to make, and a plain word other than `true` or `false` is its own. #}
{% macro unless_plain(value, otherwise) -%}
    CASE WHEN regexp_full_match({{ value }}, '[\w-]+') AND lower({{ value }}) NOT IN ('true', 'false')
        THEN {{ value }} ELSE {{ otherwise }}
    END
{%- endmacro %}

{# Ids are as many as rounds, so the usual one is known for its own label without a regex. #}
{% macro id_label(value) -%}
    CASE
        WHEN strlen({{ value }}) > 5 AND strlen({{ value }}) = length({{ value }})
            AND {{ value }} >= '!' AND ({{ value }})[-1] >= '!' AND NOT contains({{ value }}, '.')
            THEN {{ value }}
        ELSE {{ unless_plain(value, label(value)) }}
    END
{%- endmacro %}

{# A label that may be a JSON object, whose keys can come in any order. Old clients cannot run it. #}
{% macro object_label(value) -%}
    {{ unless_plain(value, label(
        "CASE WHEN starts_with(" ~ value ~ ", '{') AND json_valid(" ~ value ~ ")"
        ~ " THEN CAST(json_normalize(" ~ value ~ ") AS VARCHAR) ELSE " ~ value ~ " END"
    )) }}
{%- endmacro %}

{% macro parts(columns) -%}
    [{% for column in columns %}{{ object_label(column) }}{{ ", " if not loop.last }}{% endfor %}]
{%- endmacro %}

{# One part is its own label, several make a JSON array, and a missing one leaves no label. #}
{% macro joined(parts) -%}
    CASE
        WHEN list_count({{ parts }}) < len({{ parts }}) THEN NULL
        WHEN len({{ parts }}) = 1 THEN {{ parts }}[1]
        ELSE CAST(to_json({{ parts }}) AS VARCHAR)
    END
{%- endmacro %}

{# An action in a column heading matches the logged one whatever its capitals. #}
{% macro with_logged_actions(entries) -%}
    SELECT entries.* REPLACE (coalesce(logged.action, entries.action) AS action)
    FROM {{ entries }} AS entries
    LEFT JOIN (
        SELECT lower(action) AS folded, any_value(action) AS action
        FROM (SELECT DISTINCT action FROM {{ ref("logged_pairs") }})
        GROUP BY folded
        HAVING count(*) = 1
    ) AS logged ON logged.folded = CASE WHEN entries.from_heading THEN lower(entries.action) END
{%- endmacro %}
