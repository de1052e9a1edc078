{# The columns that every regret_by_* table has, over rows that hold rounds and regret. #}
{% macro regret_columns(comparator) -%}
    {{ comparator | literal }} AS comparator,
    sum(rounds)::BIGINT AS rounds,
    fsum(regret) AS regret,
    fsum(regret) / sum(rounds) AS avg_regret
{%- endmacro %}

{# One row per policy, or per policy and segment, with the whole run's figures. #}
{% macro summary(by_segment, comparator) -%}
    {% set keys = "policy, segment" if by_segment else "policy" %}
    WITH windows AS (
        SELECT *, window_id = max(window_id) OVER (PARTITION BY {{ keys }}) AS is_last
        FROM segment_windows
    ),
    totals AS (
        SELECT
            {{ keys }},
            {{ regret_columns(comparator) }},
            fsum(reward_sum) AS total_reward,
            fsum(best_reward) - fsum(reward_sum) AS empirical_regret,
            fsum(regret) FILTER (is_last) / sum(rounds) FILTER (is_last) AS simple_regret,
            sum(optimal_rounds) / sum(rounds) AS optimal_share
        FROM windows
        GROUP BY {{ keys }}
    ),
    floors AS (
        SELECT {{ keys }}, fsum(noise_floor) AS noise_floor FROM noise_floors GROUP BY {{ keys }}
    )
    SELECT
        totals.*,
        coalesce(trend, 'unknown') AS trend,
        noise_floor,
        coalesce(noise_floor < regret / 2, true) AS identified
    FROM totals
    LEFT JOIN floors USING ({{ keys }})
    LEFT JOIN (FROM trends WHERE segment IS {{ "NOT " if by_segment }}NULL) USING ({{ keys }})
    ORDER BY {{ keys }}
{%- endmacro %}

{# One row per window that has rounds, with the running sum. #}
{% macro by_window(keys, comparator) -%}
    SELECT
        *,
        fsum(regret) OVER (PARTITION BY {{ keys }} ORDER BY window_id) AS cumulative_regret
    FROM (
        SELECT {{ keys }}, window_id, window_start, window_end, {{ regret_columns(comparator) }}
        FROM segment_windows
        JOIN work.windows USING (window_id)
        GROUP BY ALL
    )
    ORDER BY {{ keys }}, window_id
{%- endmacro %}

{# Mean gaps by context, weighed by each mix over the contexts that were met. #}
{% macro by_mix(keys, comparator) -%}
    WITH met AS (
        SELECT
            {{ keys }}, context,
            sum(rounds) AS rounds,
            fsum(regret) / sum(rounds) AS gap
        FROM segment_contexts
        GROUP BY ALL
    ),
    horizons AS (
        SELECT {{ keys }}, sum(rounds)::BIGINT AS rounds FROM met GROUP BY ALL
    ),
    weighed AS (
        SELECT {{ keys }}, mix, fsum(weight * gap) / fsum(weight) AS gap, fsum(weight) AS coverage
        FROM met
        JOIN mixes USING (context)
        GROUP BY ALL
        UNION ALL
        SELECT {{ keys }}, 'own', fsum(rounds * gap) / sum(rounds), 1 FROM met GROUP BY ALL
    )
    SELECT
        {{ keys }}, mix,
        {{ comparator | literal }} AS comparator,
        rounds,
        rounds * gap AS regret,
        gap AS avg_regret,
        least(coalesce(coverage, 0), 1) AS coverage
    FROM horizons
    CROSS JOIN (SELECT mix FROM mixes UNION SELECT 'own')
    LEFT JOIN weighed USING ({{ keys }}, mix)
    ORDER BY {{ keys }}, mix
{%- endmacro %}

{# The versions that say which action is best in a context. One whose gaps have all but
   vanished, as in an outage, says less than the version before. #}
{% macro telling_versions(means, context) -%}
    SELECT version, {{ context }}
    FROM {{ means }}
    GROUP BY version, {{ context }}
    QUALIFY max(gap) >= max(max(gap)) OVER (PARTITION BY {{ context }} ORDER BY version) / 10
{%- endmacro %}
