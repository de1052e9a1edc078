{% from "macros/advice.sql" import rule_id with context %}
{% from "macros/candidates.sql" import candidate_and_metric_columns with context %}
{% from "macros/dialect.sql" import item_count %}
{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/offer_lists.sql" import labelled_offer with context %}
{% set own_lists = has_propensities and settings.has_offer_lists %}
-- One row per scored round, for --unit on Spark: units are too many for any aggregate.
SELECT
    policy_id, segment_id, window_id, {{ stratum | join(", ") }}, {{ rule_id() }} AS rule_id, action,
    CASE WHEN unit IS NULL THEN hash(path, file_row) ELSE hash(unit) END AS unit_hash,
    tick, weight, reward, gap, propensity
    {{ candidate_and_metric_columns() }},
    {% if has_propensities and settings.has_offers %}
    {{ item_count("offer" if own_lists else "offered") }} AS offer_size,
    -- Only rules read the lists. Labels are slow to make, and most logs spell every action as its label.
    CASE
        WHEN tick < {{ held_out_from | literal }} THEN NULL
        {% if own_lists %}
        WHEN (SELECT min(spelling = action) FROM {{ ref("offer_spellings") }}) THEN offer
        {% endif %}
        ELSE {{ labelled_offer() if own_lists else "offered" }}
    END AS offered,
    {% endif %}
FROM ({{ judged_rows(layouts, scored=true, offered=has_propensities and not own_lists) }})
WHERE fault = 0
