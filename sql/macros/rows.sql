{% from "macros/convert.sql" import number, text, tick with context %}
{% from "macros/dialect.sql" import all_but, is_finite, work %}
{% from "macros/labels.sql" import label with context %}
{% from "macros/source.sql" import source %}

{% macro column(layout, role, read) -%}
    {% set found = layout.column(role) %}
    {{ read(found.name | identifier, found.type, *varargs) if found else "NULL" }}
{%- endmacro %}

{# One row per row of the log, with its keys as text that is not yet a label. #}
{% macro typed_rows(layout, paths, nan_safe) -%}
    SELECT
        regretlab_path AS path,
        regretlab_row AS file_row,
        {% for key in keys %}
            {% if layout.column(key) %}
        {{ column(layout, key, text) }} AS {{ key }},
            {% else %}
        {{ (layout.policy if key == "policy_0" and layout.policy else "all") | literal }} AS {{ key }},
            {% endif %}
        {% endfor %}
        {% for role in ("reward", "propensity") %}
        CAST({{ column(layout, role, number) }} AS DOUBLE) AS {{ role }},
        {% endfor %}
        {% for role in ("reward", "propensity", "time") %}
        CAST({{ column(layout, role, as_stored) }} AS STRING) AS {{ role }}_text,
        {% endfor %}
        {% for role in ("id", "unit") %}
        CAST({{ column(layout, role, identity) }} AS STRING) AS {{ role }},
        {% endfor %}
        CAST({{ column(layout, "time", tick, log.clock, settings.timezone) }} AS BIGINT) AS tick
    FROM ({{ source(layout, paths, layout.where, nan_safe) }})
{%- endmacro %}

{% macro as_stored(name, type) %}{{ name }}{% endmacro %}

{% macro identity(name, type) -%}
    {{ label(text(name, type)) if type in ("VARCHAR", "BLOB") else text(name, type) }}
{%- endmacro %}

{# The rows of several layouts, each with the first fault that the row alone can show. #}
{% macro log_rows(groups, duplicates=false, nan_safe=true) -%}
    {% set low, high = settings.reward_bounds %}
    SELECT
        log_rows.*,
        CAST(CASE
            WHEN NOT coalesce(reward BETWEEN {{ low | literal }} AND {{ high | literal }}, false)
                THEN CASE WHEN {{ is_finite("reward") }}
                    THEN {{ reward_bounds_fault }} ELSE {{ required_values_fault }} END
            {% if duplicates %}
            WHEN repeats.path IS NOT NULL THEN {{ duplicates_fault }}
            {% endif %}
            {% if settings.target %}
            -- Below this, the square of a weight would overflow.
            WHEN NOT coalesce(propensity BETWEEN 1e-30 AND 1, false) THEN {{ propensities_fault }}
            {% endif %}
            ELSE 0
        END AS TINYINT) AS fault
    FROM (
        {% if log.clock == "file_order" %}
        SELECT
            timeless.{{ all_but("tick") }},
            row_number() OVER (PARTITION BY {{ label("policy_0") }} ORDER BY file, file_row) AS tick
        FROM ({{ all_typed_rows(groups, nan_safe) }}) AS timeless
        JOIN {{ work("log_files") }} USING (path)
        {% else %}
        {{ all_typed_rows(groups, nan_safe) }}
        {% endif %}
    ) AS log_rows
    {% if duplicates %}
    LEFT JOIN {{ work("duplicate_rows") }} AS repeats USING (path, file_row)
    {% endif %}
{%- endmacro %}

{% macro all_typed_rows(groups, nan_safe) -%}
    {% for layout, paths in groups %}
    {{ "UNION ALL" if not loop.first }}
    {{ typed_rows(layout, paths, nan_safe) }}
    {% endfor %}
{%- endmacro %}
