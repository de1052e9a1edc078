{# The rows of files with one layout, after the user's `derive` and `where`. `among` is a table of the only
   rows that are wanted, by path and file_row. #}
{% macro source(layout, paths, where, nan_safe=true, among=none) -%}
    WITH step_0 AS (
        SELECT
            {% for name, alias in layout.stored %}
            {{ name | identifier }} AS {{ alias | identifier }},
            {% endfor %}
            {% for name, value in layout.constants %}
            {{ value | literal }} AS {{ name | identifier }},
            {% endfor %}
            regretlab_path,
            file_row_number + 1 AS regretlab_row
        FROM read_parquet(
            {{ paths | file_list }},
            {% if nan_safe %}
            -- Statistics leave out NaN, so DuckDB would prove that there is none.
            can_have_nan = true,
            {% endif %}
            hive_partitioning = false, filename = 'regretlab_path', file_row_number = true
        ){% if among %} AS stored
        SEMI JOIN {{ among }} AS wanted ON wanted.path = stored.regretlab_path AND wanted.file_row = stored.file_row_number + 1
        {% endif %}

    )
    {% for derived in layout.derived %}
    , step_{{ loop.index }} AS (
        SELECT
            * {{ "EXCLUDE (" ~ derived.name | identifier ~ ")" if derived.replaces }},
            ({{ derived.sql }}
            ) AS {{ derived.name | identifier }}
        FROM step_{{ loop.index0 }}
    )
    {% endfor %}
    SELECT * FROM step_{{ layout.derived | length }}
    {% if where %}
    WHERE ({{ where }}
    )
    {% endif %}
{%- endmacro %}

{# The opposite of a condition. NOT would miss the rows for which it is NULL. #}
{% macro failing(where) -%}
    CASE WHEN ({{ where }}
    ) THEN false ELSE true END
{%- endmacro %}
