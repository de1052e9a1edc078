{% from "macros/convert.sql" import tick %}
{% macro bound(name) -%}
    {% set text = "CAST(" ~ name ~ " AS VARCHAR)" %}
    coalesce(
        {{ tick(text, "VARCHAR", log.clock, settings.timezone) }},
        error('{{ name }} must be {{ "a time such as 2026-03-01" if log.clock == "timestamp" else "a round number" }}')
    )
{%- endmacro %}
{% set start = "epoch_us(w.window_start)" if log.clock == "timestamp" else "w.window_start" %}
-- Any two policies over a segment and a period, from the stored strata alone. The period takes
-- the windows that start in [since, until). Differences are a minus b, per round.
CREATE MACRO main.compare_policies(
    policy_a, policy_b, in_segment := NULL, since := NULL, until := NULL
) AS TABLE
WITH chosen AS (
    SELECT s.policy = policy_a AS is_a, s.policy = policy_b AS is_b, s.*
    FROM {{ ref("labelled_strata") }} AS s
    JOIN {{ ref("windows") }} AS w USING (window_id)
    WHERE s.policy IN (policy_a, policy_b)
        AND (in_segment IS NULL OR s.segment = in_segment::VARCHAR)
        AND CASE WHEN since IS NULL THEN true ELSE {{ start }} >= {{ bound("since") }} END
        AND CASE WHEN until IS NULL THEN true ELSE {{ start }} < {{ bound("until") }} END
),
{% for name, keys in (("strata", "segment_id, context_id"), ("versions", "version")) %}
{{ name }} AS (
    SELECT
        *,
        n_a / nullif(sum(n_a) OVER (), 0) AS share_a,
        n_b / nullif(sum(n_b) OVER (), 0) AS share_b,
        n_a > 0 AND n_b > 0 AS shared
    FROM (
        SELECT
            coalesce(sum(rounds) FILTER (is_a), 0) AS n_a,
            coalesce(sum(rounds) FILTER (is_b), 0) AS n_b,
            fsum(regret) FILTER (is_a) AS regret_a,
            fsum(regret) FILTER (is_b) AS regret_b
        FROM chosen
        GROUP BY {{ keys }}
    )
),
{% endfor %}
totals AS (
    SELECT
        coalesce(sum(n_a), 0)::BIGINT AS rounds_a,
        coalesce(sum(n_b), 0)::BIGINT AS rounds_b,
        fsum(regret_a) / sum(n_a) - fsum(regret_b) / sum(n_b) AS raw_diff,
        fsum((n_a + n_b) * (regret_a / n_a - regret_b / n_b)) FILTER (shared)
            / sum(n_a + n_b) FILTER (shared) AS adjusted_diff,
        fsum(abs(share_a - share_b)) / 2 AS tv_distance
    FROM strata
)
SELECT
    policy_a::VARCHAR AS a,
    policy_b::VARCHAR AS b,
    in_segment::VARCHAR AS segment,
    {{ settings.comparator | literal }} AS comparator,
    rounds_a, rounds_b, raw_diff, adjusted_diff,
    raw_diff - adjusted_diff AS mix_effect,
    tv_distance,
    CASE
        WHEN rounds_a = 0 OR rounds_b = 0 THEN 'no rounds'
        WHEN tv_distance > {{ settings.mix_tolerance | literal }} THEN 'different mixes'
        WHEN (SELECT fsum(abs(share_a - share_b)) / 2 FROM versions) > {{ settings.mix_tolerance | literal }}
            THEN 'different μ versions'
        ELSE 'similar mixes'
    END AS verdict
FROM totals
