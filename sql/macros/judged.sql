{% from "macros/faults.sql" import final_fault with context %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/period.sql" import in_period %}
{% from "macros/time.sql" import slice_start %}

{# The rows in the period, labelled and judged exactly as their cells are. With `scored`, or under a
   supplied μ, they have their μ too. #}
{% macro judged_rows(layouts, nan_safe=true, scored=false) -%}
    {% set has_means = scored or settings.oracle %}
    SELECT
        logged.* EXCLUDE (fault),
        log_files.file,
        groups.policy_id, groups.policy, groups.segment_id, groups.segment,
        pair.context_id, pair.pair_id, pair.context, pair.action,
        slices.slice_id, slices.window_id, slices.window_start,
        {% if has_means %}
        slices.version, means.mu, means.mu_star, means.gap,
        {% endif %}
        {{ final_fault() }} AS fault
    FROM ({{ log_rows(layouts, true, nan_safe) }}) AS logged
    JOIN {{ ref("log_files") }} USING (path)
    LEFT JOIN {{ ref("group_keys") }} AS groups USING ({{ log.group_keys | join(", ") }})
    LEFT JOIN {{ ref("pair_keys") }} AS pair USING ({{ log.pair_keys | join(", ") }})
    LEFT JOIN {{ ref("versioned_slices") if has_means else ref("slices") }} AS slices
        ON slices.slice = {{ slice_start("tick", period_runs) }}
    {% if has_means %}
    LEFT JOIN {{ ref("means") }} ON mean_id = mean_offset + pair.pair_id
    {% endif %}
    WHERE tick IS NULL OR {{ in_period("tick", timeline) }}
{%- endmacro %}
