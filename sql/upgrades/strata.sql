{% from "macros/scored.sql" import moments %}
-- Format 1 has no weights: every row weighs 1.
SELECT
    *, rounds::DOUBLE AS weight, optimal_rounds::DOUBLE AS optimal_weight,
    {% for name in moments %}
    {{ name }} AS {{ name }}_w2,
    {% endfor %}
FROM work.strata
