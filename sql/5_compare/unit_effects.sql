{% from "macros/dialect.sql" import fingerprint %}
{% from "macros/groups.sql" import grouped with context %}
{% set by = grouping.by | join(", ") %}
{% set measures = {
    "gap": ("regret", "regret_w2", "gap_squares_w2"),
    "reward": ("reward_sum", "reward_sum_w2", "reward_squares_w2"),
} %}
-- One row per group and stratum: its units, and the variance that they give its weight. Each row
-- repeats the group's design effects: variances between units over those between rounds.
-- stats/returning_units.py is the same on one machine.
WITH visits AS MATERIALIZED (
    SELECT
        {{ by }}, {{ grouping.stratum | join(", ") }}, unit,
        {{ fingerprint(grouping.by + grouping.stratum) }} AS entry,
        {% for name in measures.gap + measures.reward %}
        fsum({{ name }}) AS {{ name }},
        {% endfor %}
        fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
    FROM {{ grouped("unit_rounds", grouping) }}
    GROUP BY ALL
),
entries AS (
    SELECT
        entry, count(*) AS units, fsum(weight) AS entry_weight,
        fsum(regret) AS entry_gap, fsum(reward_sum) AS entry_reward
    FROM visits
    GROUP BY ALL
),
means AS (
    SELECT
        {{ by }}, fsum(weight) AS group_weight, fsum(weight_w2) AS group_w2,
        fsum(regret) / fsum(weight) AS mean_gap, fsum(reward_sum) / fsum(weight) AS mean_reward
    FROM visits
    GROUP BY ALL
),
-- A unit is held against the others in its stratum, and one unit's worth of the group's mean.
-- Against a mean that included it, a unit alone in its stratum would show no spread.
units AS MATERIALIZED (
    SELECT
        {{ by }}, unit,
        {% for measure, (total, total_w2, squares_w2) in measures.items() %}
        {% set others %}((entry_{{ measure }} - {{ total }} + mean_{{ measure }} * entry_weight / units)
            / (entry_weight - weight + entry_weight / units)){% endset %}
        pow(fsum({{ total }} - weight * {{ others }}), 2) AS {{ measure }}_by_unit,
        fsum({{ squares_w2 }} - 2 * {{ others }} * {{ total_w2 }} + pow({{ others }}, 2) * weight_w2)
            AS {{ measure }}_by_round,
        fsum({{ squares_w2 }}) AS {{ measure }}_size,
        {% endfor %}
        fsum(weight) AS unit_weight
    FROM visits
    JOIN entries USING (entry)
    JOIN means USING ({{ by }})
    GROUP BY ALL
),
-- Few units show less spread than they have, so the worst case counts as one more unit.
effects AS (
    SELECT
        {{ by }}, group_weight,
        fsum(pow(unit_weight, 2)) AS unit_squares,
        unit_squares / group_w2 AS unit_size,
        unit_squares / pow(group_weight, 2) AS doubt,
        {% for measure in measures %}
        CASE WHEN fsum({{ measure }}_by_round) > 1e-12 * fsum({{ measure }}_size)
            THEN greatest(fsum({{ measure }}_by_unit) / fsum({{ measure }}_by_round), 1)
            ELSE unit_size
        END * (1 - doubt) + unit_size * doubt AS {{ measure }},
        {% endfor %}
    FROM units
    JOIN means USING ({{ by }})
    GROUP BY {{ by }}, group_weight, group_w2
),
strata AS (
    SELECT
        {{ by }}, {{ grouping.stratum | join(", ") }},
        count(*)::DOUBLE AS units,
        fsum(weight) AS weight,
        fsum(weight_w2) AS weight_w2,
        fsum(pow(weight, 2)) AS own,
        fsum(weight * unit_weight) AS linked
    FROM visits
    JOIN units USING ({{ by }}, unit)
    GROUP BY ALL
),
variances AS (
    SELECT
        *,
        weight / group_weight AS share,
        (own - 2 * share * linked + pow(share, 2) * unit_squares) / greatest(1 - share, 1e-6) AS seen,
        least(greatest(seen + doubt * linked, weight_w2), greatest(linked, own)) AS unit_variance
    FROM strata
    JOIN effects USING ({{ by }})
)
SELECT
    {{ by }}, {{ grouping.stratum | join(", ") }}, units, unit_variance, unit_size, gap, reward,
    least(favg(unit_variance / weight_w2) OVER (PARTITION BY {{ by }}), unit_size) AS mix
FROM variances
