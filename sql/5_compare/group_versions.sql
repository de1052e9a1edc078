{% from "macros/groups.sql" import grouped with context %}
-- One row per group and μ version that scored it.
SELECT
    {{ grouping.by | join(", ") }}, version,
    sum(rounds)::DOUBLE AS rounds, fsum(weight) AS weight, fsum(weight_w2) AS weight_w2
FROM {{ grouped("strata", grouping, false) }}
GROUP BY ALL
