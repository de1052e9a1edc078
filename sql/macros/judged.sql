{% from "macros/faults.sql" import final_fault %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/time.sql" import slice_start %}

{# The rows in the period, labelled and joined to μ exactly as their cells are. #}
{% macro judged_rows(groups, nan_safe=true) -%}
    SELECT
        logged.* EXCLUDE (fault),
        log_files.file,
        audience.policy_id, audience.policy, audience.segment_id, audience.segment,
        pair.context, pair.action,
        slices.window_id, slices.window_start,
        means.mu, means.mu_star, means.gap,
        {{ final_fault(settings.oracle) }} AS fault
    FROM ({{ log_rows(groups, settings.id, nan_safe) }}) AS logged
    JOIN work.log_files USING (path)
    LEFT JOIN work.audience_keys AS audience USING ({{ audience_keys | join(", ") }})
    LEFT JOIN work.pair_keys AS pair USING ({{ pair_keys | join(", ") }})
    LEFT JOIN work.slices ON slices.slice = {{ slice_start("tick", period_runs) }}
    LEFT JOIN work.means ON mean_id = mean_offset + pair.pair_id
    WHERE tick IS NULL OR (tick >= {{ timeline.start }} AND tick < {{ timeline.end }})
{%- endmacro %}
