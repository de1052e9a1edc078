{% from "macros/best_offer.sql" import best_on_offer, lookups_for_best with context %}
{% from "macros/faults.sql" import final_fault, lookups_for_faults with context %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/slates.sql" import in_slates with context %}
{% from "macros/time.sql" import slice_start %}

{# The rows in the period, labelled and judged exactly as the parsed rounds are. With `scored`, they also
   have `version`, `mu`, `mu_star`, `gap` and, under a μ table, `best_action`. `offered` and `only` are as in log_rows. #}
{% macro judged_rows(layouts, nan_safe=true, scored=false, offered=false, only=none) -%}
    {% set has_versions = scored or settings.oracle %}
    {% set looks_up_mu = scored and not settings.scores and not settings.slate %}
    {% set rows = log_rows(layouts, true, nan_safe, offered and not settings.slate, only) %}
    SELECT *{{ ", mu_star - mu AS gap" if scored }} FROM (SELECT
        logged.* EXCLUDE (fault),
        log_files.file,
        groups.policy_id, groups.policy, groups.segment_id, groups.segment,
        pair.context_id, pair.pair_id, pair.context, pair.action,
        slices.slice_id, slices.window_id, slices.window_start,
        {% if has_versions %}
        slices.version,
        {% endif %}
        {% if looks_up_mu %}
        means.mu,
        {{ best_on_offer() if settings.has_offers else "means.mu_star, NULL::VARCHAR AS best_action" }},
        {% endif %}
        {% if settings.oracle and settings.available %}
        list_intersect(offer, unlisted.spellings) AS unlisted_offers,
        {% endif %}
        {{ final_fault() }} AS fault
    FROM ({{ in_slates(rows, scored, offered) if settings.slate else rows }}) AS logged
    JOIN {{ ref("log_files") }} USING (path)
    LEFT JOIN {{ ref("group_keys") }} AS groups USING ({{ log.group_keys | join(", ") }})
    LEFT JOIN {{ ref("pair_keys") }} AS pair USING ({{ log.pair_keys | join(", ") }})
    LEFT JOIN {{ ref("versioned_slices") if has_versions else ref("slices") }} AS slices
        ON {{ "slices.slice_id = slate_slice" if settings.slate else "slices.slice = " ~ slice_start("tick", period_runs) }}
    {{ lookups_for_faults() }}
    {% if looks_up_mu and not settings.oracle %}
    LEFT JOIN {{ ref("means") }} ON mean_id = mean_offset + pair.pair_id
    {% endif %}
    {{ lookups_for_best() if looks_up_mu and settings.has_offers }}
    {# Naming the slice keeps this test above the join, or a time in text would be read four times. #}
    WHERE ({{ "true" if settings.slate else in_period("coalesce(tick, slices.slice)", timeline) }}) IS NOT FALSE)
{%- endmacro %}
