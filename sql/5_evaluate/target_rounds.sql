{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/labels.sql" import object_label with context %}
{% set has_model = not settings.target_probability %}
-- One row per scored round. Rounds of one situation get the same choices from the target.
SELECT
    policy_id, segment_id, context_id, action, weight, reward, propensity, target_probability,
    {% if settings.unit %}
    CASE WHEN unit IS NULL THEN hash(path, file_row) ELSE hash(unit) END AS unit,
    {% endif %}
    {{ "mu" if has_model else "0e0 AS mu" }},
    {{ "version" if has_model else "0 AS version" }},
    {{ object_label("target_action") }} AS candidate,
    {{ "offered" if settings.has_offers else "NULL::VARCHAR[] AS offered" }},
    {{ "offer_scores" if settings.scores else "NULL::DOUBLE[] AS offer_scores" }},
    hash(context_id, version, target_action, offered, offer_scores) AS situation
FROM ({{ judged_rows(layouts, scored=has_model, offered=settings.has_offers) }})
WHERE fault = 0
