{% from "macros/convert.sql" import tick with context %}

{# Whether a window starts in [since, until). Both are names of macro parameters, which may be NULL. #}
{% macro starts_between(since, until) -%}
    {% set start = "epoch_us(window_start)" if log.clock == "timestamp" else "window_start" %}
    {% for name, operator in ((since, ">="), (until, "<")) %}
    CASE WHEN {{ name }} IS NULL THEN true ELSE {{ start }} {{ operator }} coalesce(
        {{ tick("CAST(" ~ name ~ " AS VARCHAR)", "VARCHAR", log.clock, settings.timezone) }},
        error('{{ name }} must be {{ "a time such as 2026-03-01" if log.clock == "timestamp" else "a round number" }}')
    ) END {{ "AND" if loop.first }}
    {% endfor %}
{%- endmacro %}

{# One comparison from the stored sums alone, as the table `compared`. Its verdict follows the rules
   in stats/comparison.py, with a plainer form of the weighted test in stats/mix_distance.py. #}
{% macro compared(is_a, is_b) -%}
{% set tolerance = settings.mix_tolerance | literal %}
WITH logged AS (
    SELECT
        policy_id, segment_id, window_id, 'strata' AS test,
        [{{ stratum | join("::VARCHAR, ") }}::VARCHAR] AS bin,
        rounds, weight, weight_w2, regret, best_reward, reward_sum, reward_squares_w2, 1 AS list_size
    FROM {{ ref("strata") }}
    UNION ALL
    SELECT policy_id, segment_id, window_id, 'versions', [version::VARCHAR], rounds, weight, weight_w2, NULL, NULL, NULL, NULL, 1
    FROM {{ ref("strata") }}
    UNION ALL
    SELECT
        policy_id, segment_id, window_id, kind || ' ' || aspect, [context_id::VARCHAR, bin],
        rounds, weight, weight_w2, NULL, NULL, NULL, NULL, list_size
    FROM {{ ref("mix_aspects") }}
),
marked AS (
    SELECT
        logged.*, unit_size, distorts, {{ is_a }} AS is_a, {{ is_b }} AS is_b,
        CASE WHEN test = 'strata' THEN mix ELSE unit_size END AS effect
    FROM logged
    JOIN {{ ref("policies") }} AS p USING (policy_id)
    JOIN {{ ref("segments") }} AS s USING (segment_id)
    JOIN {{ ref("windows") }} USING (window_id)
    JOIN {{ ref("design_effects") }} USING (policy_id)
    JOIN {{ ref("hidden_context") }} USING (policy_id)
    WHERE in_segment IS NULL OR s.segment = in_segment::VARCHAR
),
chosen AS (FROM marked WHERE is_a OR is_b),
bins AS (
    SELECT
        test, max(effect) AS effect, max(unit_size / effect * list_size) AS linkage,
        bool_or(distorts) AS distorts,
        {% for group in "ab" %}
        {% for name, column in (("n", "rounds"), ("w", "weight"), ("q", "weight_w2"), ("regret", "regret"), ("best", "best_reward"), ("reward", "reward_sum")) %}
        coalesce(fsum({{ column }}) FILTER (is_{{ group }}), 0) AS {{ name }}_{{ group }},
        {% endfor %}
        {% endfor %}
    FROM chosen
    GROUP BY test, bin
),
effective AS (
    SELECT
        *,
        n_a + n_b AS n,
        n_a > 0 AND n_b > 0 AS shared,
        {% for group in "ab" %}
        w_{{ group }} / nullif(fsum(w_{{ group }}) OVER test, 0) AS share_{{ group }},
        fsum(w_{{ group }}) OVER test / nullif(fsum(q_{{ group }}) OVER test, 0) AS per_weight_{{ group }},
        w_{{ group }} * per_weight_{{ group }} AS u_{{ group }},
        q_{{ group }} * per_weight_{{ group }} ^ 2 AS v_{{ group }},
        {% endfor %}
    FROM bins
    WINDOW test AS (PARTITION BY test)
),
scaled AS (
    SELECT
        *,
        20 * fsum(u_a + u_b) OVER test / fsum(n) OVER test AS prior,
        (v_a + v_b + prior) / (u_a + u_b + prior) AS scale,
        n * (u_a + u_b + prior) / (n + 20) / scale AS size
    FROM effective
    WINDOW test AS (PARTITION BY test)
),
standardised AS (
    SELECT
        *,
        fsum(u_a / scale) OVER test AS total_a,
        fsum(u_b / scale) OVER test AS total_b,
        1 - size / fsum(size) OVER test AS free,
        total_a * total_b / size / scale ^ 2 AS factor,
        (u_a / total_a - u_b / total_b) ^ 2 * factor AS square,
        (v_a / total_a ^ 2 + v_b / total_b ^ 2) * factor AS own
    FROM scaled
    WINDOW test AS (PARTITION BY test)
),
tests AS (
    SELECT
        test,
        round(fsum(n_a))::BIGINT AS rounds_a,
        round(fsum(n_b))::BIGINT AS rounds_b,
        fsum(regret_a) / nullif(fsum(w_a), 0) AS mean_a,
        fsum(regret_b) / nullif(fsum(w_b), 0) AS mean_b,
        {% for name, sum in (("adjusted", "regret"), ("best_diff", "best"), ("gain", "reward")) %}
        fsum((w_a + w_b) * ({{ sum }}_a / w_a - {{ sum }}_b / w_b)) FILTER (shared)
            / fsum(w_a + w_b) FILTER (shared) AS {{ name }},
        {% endfor %}
        coalesce(least(fsum(share_a) FILTER (shared), fsum(share_b) FILTER (shared)), 0) AS overlap,
        bool_and(shared) AS all_shared,
        bool_or(distorts) AS distorted,
        fsum(abs(share_a - share_b)) / 2 AS distance,
        sqrt(count(*) / least(fsum(u_a), fsum(u_b))) AS chance_distance,
        max(effect) AS design_effect,
        fsum(square) AS statistic,
        greatest(fsum(free * own), 1e-9) AS expected,
        greatest(least(max(linkage), count(*) - 1), 1) AS most,
        CASE WHEN test LIKE '% offers' THEN most ELSE most + (1 - most) / design_effect END
            * 2 * greatest(fsum(free * own ^ 2 * (1 - 1 / n)), fsum(free * (1 - 1 / n)), 1e-9) AS spread,
        fsum(size * scale ^ 2) / fsum(u_a) / fsum(u_b) AS share_variance,
        coalesce(fsum(w_a + w_b) FILTER (n = 1), 0) / fsum(w_a + w_b) AS seen_once
    FROM standardised
    GROUP BY test
),
-- Wilson and Hilferty's cube root turns a chi-square into a normal score.
scores AS (
    SELECT
        *,
        greatest(spread / (2 * expected), 1) AS stretch,
        greatest(spread / (2 * stretch ^ 2), 0.5) AS freedom,
        (cbrt(1 + (statistic / design_effect - expected) / stretch / freedom) - 1 + 2 / (9 * freedom))
            / sqrt(2 / (9 * freedom))
            > CASE WHEN test = 'strata' THEN {{ z_strata | literal }} ELSE {{ z_aspects | literal }} END AS beyond_chance,
        greatest(statistic - expected, 0) AS excess,
        1.96 * most * design_effect AS reach,
        excess + 3.92 * reach + sqrt(3.84 * spread * design_effect ^ 2 + 7.84 * reach * excess + 15.4 * reach ^ 2)
            AS noncentrality,
        sqrt(noncentrality * share_variance) / 2 + seen_once AS bound,
        abs(mean_a - mean_b - adjusted) AS moved,
        greatest(mean_a, mean_b) AS larger
    FROM tests
),
verdicts AS (
    SELECT
        *,
        CASE
            WHEN beyond_chance AND moved > greatest(abs(mean_a - mean_b) / 2, larger / 20) + 1e-12 THEN 3
            WHEN least(distance, bound) <= {{ tolerance }} + 1e-12 AND overlap > 0 THEN 1
            WHEN beyond_chance THEN 3
            WHEN bound <= 10 * {{ tolerance }}
                AND (test <> 'strata' OR (overlap >= 0.95 AND moved <= larger / 10 + 1e-12)) THEN 1
            ELSE 2
        END AS status
    FROM scores
    WHERE test = 'strata' OR (rounds_a > 0 AND rounds_b > 0)
),
compared AS (
    SELECT
        coalesce(any_value(rounds_a) FILTER (test = 'strata'), 0) AS rounds_a,
        coalesce(any_value(rounds_b) FILTER (test = 'strata'), 0) AS rounds_b,
        any_value(mean_a - mean_b) FILTER (test = 'strata') AS raw_diff,
        any_value(adjusted) FILTER (test = 'strata') AS adjusted_diff,
        raw_diff - adjusted_diff AS mix_effect,
        any_value(gain) FILTER (test = 'strata') AS gain_ignoring_time,
        any_value(abs(best_diff) > greatest({{ slight[0] }} * mean_b, {{ slight[1] }} * abs(adjusted)) + 1e-12)
            FILTER (test = 'strata') AS best_moved,
        any_value(distance) FILTER (test = 'strata') AS tv_distance,
        CASE WHEN raw_diff IS NULL
            THEN 'no rounds'
            ELSE ['matched', 'undetermined', 'mismatched'][max(status) FILTER (test <> 'versions')]
        END AS mix_status,
        coalesce(bool_or(NOT all_shared OR distance > {{ tolerance }} + chance_distance) FILTER (test = 'versions'), false)
            AS different_mu,
        coalesce(bool_or(status = 3) FILTER (test NOT IN ('strata', 'versions')), false) AS aspects_differ,
        any_value(distance) FILTER (test = 'versions') AS version_distance,
        coalesce(bool_or(distorted), false) AS hidden_context,
        mix_status <> 'matched' OR different_mu OR hidden_context AS flagged
    FROM verdicts
)
{%- endmacro %}
