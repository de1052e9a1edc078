{# The columns that every regret_by_* table has, over rows that hold rounds, weight and regret. #}
{% macro regret_columns() -%}
    {{ settings.comparator | literal }} AS comparator,
    sum(rounds)::BIGINT AS rounds,
    fsum(regret) AS regret,
    fsum(regret) / fsum(weight) AS avg_regret
{%- endmacro %}

{# One row per policy, or per policy and segment, with the whole run's figures. #}
{% macro summary(by_segment) -%}
    {% set keys = "policy, segment" if by_segment else "policy" %}
    WITH played AS (
        SELECT *, window_id = max(window_id) OVER (PARTITION BY {{ keys }}) AS is_last
        FROM {{ ref("segment_windows") }}
    ),
    totals AS (
        SELECT
            {{ keys }},
            {{ regret_columns() }},
            fsum(reward_sum) AS total_reward,
            fsum(best_reward) - fsum(reward_sum) AS empirical_regret,
            fsum(regret) FILTER (is_last) / fsum(weight) FILTER (is_last) AS simple_regret,
            fsum(optimal_weight) / fsum(weight) AS optimal_share,
            fsum(weight) AS weight
        FROM played
        GROUP BY {{ keys }}
    ),
    floors AS (
        SELECT {{ keys }}, fsum(noise_floor) AS noise_floor FROM {{ ref("noise_floors") }} GROUP BY {{ keys }}
    )
    SELECT
        totals.* EXCLUDE (weight),
        coalesce(trend, 'unknown') AS trend,
        noise_floor,
        coalesce(noise_floor < regret / 2, true) AND NOT distorts AS identified,
        weight
    FROM totals
    JOIN {{ ref("hidden_context") }} USING (policy)
    LEFT JOIN floors USING ({{ keys }})
    LEFT JOIN (FROM {{ ref("trends") }} WHERE segment IS {{ "NOT " if by_segment }}NULL) USING ({{ keys }})
    ORDER BY {{ keys }}
{%- endmacro %}

{# Ids are quicker to group by than labels, and are in the same order. #}
{% macro ids(keys) %}{{ keys | replace(",", "_id,") }}_id{% endmacro %}

{% macro with_labels(keys) -%}
    JOIN {{ ref("policies") }} USING (policy_id)
    {% if "segment" in keys %}
    JOIN {{ ref("segments") }} USING (segment_id)
    {% endif %}
{%- endmacro %}

{# One row per window that has rounds, with the running sum. #}
{% macro by_window(keys) -%}
    SELECT {{ keys }}, window_id, window_start, window_end, comparator, rounds, regret, avg_regret, cumulative_regret, weight
    FROM (
        SELECT
            {{ ids(keys) }}, window_id, {{ regret_columns() }}, fsum(weight) AS weight,
            fsum(fsum(regret)) OVER (PARTITION BY {{ ids(keys) }} ORDER BY window_id) AS cumulative_regret
        FROM {{ ref("segment_windows") }}
        GROUP BY {{ ids(keys) }}, window_id
    )
    JOIN (FROM {{ ref("windows") }} SELECT window_id, window_start, window_end) USING (window_id)
    {{ with_labels(keys) }}
    ORDER BY {{ ids(keys) }}, window_id
{%- endmacro %}

{# Mean gaps by context, weighed by each mix over the contexts that were met. #}
{% macro by_mix(keys) -%}
    WITH met AS (
        SELECT
            {{ ids(keys) }}, context_id,
            sum(rounds) AS rounds,
            fsum(weight) AS own_weight,
            fsum(regret) / own_weight AS gap
        FROM {{ ref("segment_contexts") }}
        GROUP BY {{ ids(keys) }}, context_id
    ),
    horizons AS (
        SELECT {{ ids(keys) }}, sum(rounds)::BIGINT AS rounds, fsum(own_weight) AS weight FROM met GROUP BY ALL
    ),
    weighed AS (
        SELECT {{ ids(keys) }}, mix, fsum(weight * gap) / fsum(weight) AS gap, fsum(weight) AS coverage
        FROM met
        JOIN (FROM {{ ref("mixes") }} JOIN {{ ref("context_ids") }} USING (context)) USING (context_id)
        GROUP BY ALL
        UNION ALL
        SELECT {{ ids(keys) }}, 'own', fsum(own_weight * gap) / fsum(own_weight), 1 FROM met GROUP BY ALL
    )
    SELECT
        {{ keys }}, mix,
        {{ settings.comparator | literal }} AS comparator,
        rounds,
        weight * gap AS regret,
        gap AS avg_regret,
        least(coalesce(coverage, 0), 1) AS coverage,
        weight
    FROM horizons
    CROSS JOIN (SELECT mix FROM {{ ref("mixes") }} UNION SELECT 'own')
    LEFT JOIN weighed USING ({{ ids(keys) }}, mix)
    {{ with_labels(keys) }}
    ORDER BY {{ ids(keys) }}, mix
{%- endmacro %}

{# The versions that say which action is best in a context. One whose gaps have all but
   vanished, as in an outage, says less than the version before. #}
{% macro informative_versions(means, context) -%}
    SELECT version, {{ context }}
    FROM {{ means }}
    GROUP BY version, {{ context }}
    QUALIFY max(gap) >= max(max(gap)) OVER (PARTITION BY {{ context }} ORDER BY version) / 10
{%- endmacro %}
