{% from "macros/candidates.sql" import metric %}
{% from "macros/convert.sql" import number, text, tick with context %}
{% from "macros/dialect.sql" import is_finite, rows_for %}
{% from "macros/labels.sql" import id_label, label with context %}
{% from "macros/offer_lists.sql" import labelled_offer, offer_columns, offered_rows, with_open_actions with context %}
{% from "macros/source.sql" import source %}

{% macro column(layout, role, read) -%}
    {% set found = layout.column(role) %}
    {{ read(found.name | identifier, found.type, *varargs) if found else "NULL" }}
{%- endmacro %}

{# One row per row of the log, with its keys as text that is not yet a label. #}
{% macro typed_rows(layout, paths, nan_safe, among) -%}
    SELECT
        regretlab_path AS path,
        regretlab_row AS file_row,
        {% for key in log.all_keys %}
            {% if layout.column(key) %}
        {{ column(layout, key, text) }} AS {{ key }},
            {% else %}
        {{ (layout.policy if key == "policy_0" and layout.policy else "all") | literal }} AS {{ key }},
            {% endif %}
        {% endfor %}
        {% for name, role in ROLES.items() if role.kind == "number" %}
            {% if name == "weight" and not settings.weight %}
        1e0 AS weight,
            {% else %}
        {{ within("CAST(" ~ column(layout, name, number) ~ " AS DOUBLE)", role.limits) }} AS {{ name }},
            {% endif %}
        {% endfor %}
        {% for name, role in ROLES.items() if role.kind in ("number", "time") %}
        CAST({{ column(layout, name, as_stored) }} AS STRING) AS {{ name }}_text,
        {% endfor %}
        {% for name, role in ROLES.items() if role.kind == "identifier" %}
        CAST({{ column(layout, name, identity) }} AS STRING) AS {{ name }},
        {% endfor %}
        {% if settings.has_offer_lists %}
        {{ offer_columns(layout) }}
        {% endif %}
        {% for key in settings.metric_keys.values() %}
        CAST({{ column(layout, key, metric) }} AS DOUBLE) AS {{ key }},
        {% endfor %}
        {% for key in log.other_columns if not key.startswith("metric_") %}
        {{ column(layout, key, text if key.startswith("candidate_") else as_stored) }} AS {{ key }},
        {% endfor %}
        CAST({{ column(layout, "time", tick, log.clock, settings.timezone) }} AS BIGINT) AS tick
    FROM ({{ source(layout, paths, layout.where, nan_safe, among) }})
{%- endmacro %}

{% macro as_stored(name, type) %}{{ name }}{% endmacro %}

{% macro identity(name, type) -%}
    {{ id_label(text(name, type)) if type in ("VARCHAR", "BLOB") else text(name, type) }}
{%- endmacro %}

{% macro within(value, limits) -%}
    {% if limits -%}
    CASE WHEN {{ value }} BETWEEN {{ limits | map("literal") | join(" AND ") }} THEN {{ value }} END
    {%- else -%}
    {{ value }}
    {%- endif %}
{%- endmacro %}

{# The rows of several layouts, each with the first fault that the row alone can show. Only with
   `joined` do they have their rewards from --rewards, and are repeats of an id at fault. With
   `offered`, a column of that name has the labels of the actions on offer, if offers vary.
   `only` is a clause that picks rows by path, file_row or tick, and spares the others the joins and
   the offers. `among` is as in `source`, and spares them the conversions too. #}
{% macro log_rows(layouts, joined=false, nan_safe=true, offered=false, only=none, among=none) -%}
    {% set low, high = settings.reward_bounds %}
    {% set rows = numbered_rows(layouts, nan_safe, among) %}
    {% if only %}
        {% set rows = "SELECT * FROM (" ~ rows ~ ") AS every " ~ only %}
    {% endif %}
    {% if settings.rewards %}
        {% set rows = rewarded_rows(rows, layouts) if joined else "SELECT * EXCLUDE (reward), " ~ low | literal ~ " AS reward FROM (" ~ rows ~ ")" %}
    {% endif %}
    {% if settings.trials %}
        {% set rows = counted_rows(rows) %}
    {% endif %}
    {% if settings.has_offer_lists %}
        {% set rows = offered_rows(rows) %}
    {% elif offered and settings.catalogue %}
        {% set rows = with_open_actions(rows) %}
    {% endif %}
    SELECT
        log_rows.*,
        {% if offered and settings.has_offers %}
        {{ labelled_offer() }} AS offered,
        {% endif %}
        CAST(CASE
            WHEN NOT coalesce(reward BETWEEN {{ low | literal }} AND {{ high | literal }}, false)
                THEN CASE WHEN {{ is_finite("reward") }}
                    THEN {{ reward_bounds_fault }} ELSE {{ required_values_fault }} END
            {% if settings.slate %}
            WHEN position <> floor(position) THEN {{ required_values_fault }}
            {% endif %}
            {% if settings.rewards %}
            -- Without its key, a round could never get its reward.
            WHEN {{ settings.reward_key }} IS NULL THEN {{ required_values_fault }}
            {% endif %}
            {{ role_faults(0, availability_fault) }}
            {% if settings.has_offer_lists %}
            WHEN offer_problem IS NOT NULL THEN {{ availability_fault }}
            {% endif %}
            {% if joined and settings.id %}
            WHEN repeats.path IS NOT NULL THEN {{ duplicates_fault }}
            {% endif %}
            {{ role_faults(duplicates_fault, 127) }}
            ELSE 0
        END AS TINYINT) AS fault
    FROM ({{ rows }}) AS log_rows
    {% if joined and settings.id %}
    {# Joined whole, it makes DuckDB expect few rows, and so hold the log itself in later joins. #}
    LEFT JOIN {{ rows_for(ref("duplicate_rows"), layouts) }} AS repeats USING (path, file_row)
    {% endif %}
{%- endmacro %}

{# Without a time column, a round's time is its place among its policy's rows. #}
{% macro numbered_rows(layouts, nan_safe, among=none) -%}
    {% if log.clock == "file_order" %}
    SELECT * FROM (
        SELECT
            timeless.* EXCLUDE (tick),
            row_number() OVER (PARTITION BY {{ label("policy_0") }} ORDER BY file, file_row) AS tick
        FROM ({{ all_typed_rows(layouts, nan_safe) }}) AS timeless
        JOIN {{ ref("log_files") }} USING (path)
    ) AS numbered
    {{ "SEMI JOIN " ~ among ~ " USING (path, file_row)" if among }}
    {% else %}
    {{ all_typed_rows(layouts, nan_safe, among) }}
    {% endif %}
{%- endmacro %}

{% macro rewarded_rows(rows, layouts) -%}
    {% set metrics = settings.metric_keys.values() %}
    SELECT
        unrewarded.* EXCLUDE ({{ (["reward"] + metrics | list) | join(", ") }}),
        {% for key in metrics %}
        coalesce(joined_{{ key }}, {{ key }}) AS {{ key }},
        {% endfor %}
        CASE WHEN rewards.path IS NULL THEN 0 ELSE joined_reward END AS reward
    FROM ({{ rows }}) AS unrewarded
    LEFT JOIN {{ rows_for(ref("round_rewards"), layouts) }} AS rewards USING (path, file_row)
{%- endmacro %}

{# `reward` becomes the mean of a row's trials. A row of no trials and no reward is no round. #}
{% macro counted_rows(rows) -%}
    SELECT
        * EXCLUDE (reward, trials),
        reward AS reward_sum,
        CASE WHEN {{ has_trials() }} THEN trials END AS trials,
        CASE WHEN {{ has_trials() }} THEN reward / trials ELSE {{ settings.reward_bounds[0] | literal }} END AS reward
    FROM ({{ rows }})
    WHERE {{ rounds_counted() }} > 0
{%- endmacro %}

{% macro has_trials() %}trials >= 1 AND trials = floor(trials){% endmacro %}

{# A row whose count cannot be used is rejected as one round. #}
{% macro rounds_counted() -%}
    CASE WHEN {{ has_trials() }} THEN trials WHEN trials = 0 AND coalesce(reward, 0) = 0 THEN 0 ELSE 1 END
{%- endmacro %}

{% macro role_faults(above, below) -%}
    {% for name, fault in settings.role_faults.items() if above < fault < below and (name != "propensity" or has_propensities) %}
    WHEN {{ name }} IS NULL THEN {{ fault.value }}
    {% endfor %}
{%- endmacro %}

{% macro all_typed_rows(layouts, nan_safe, among=none) -%}
    {% for layout, paths in layouts %}
    {{ "UNION ALL" if not loop.first }}
    {{ typed_rows(layout, paths, nan_safe, among) }}
    {% endfor %}
{%- endmacro %}
