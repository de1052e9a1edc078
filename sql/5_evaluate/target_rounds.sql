{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/labels.sql" import label with context %}
{% set has_model = not settings.target_probability %}
-- One row per scored round. Rounds of one situation get the same choices from the target.
SELECT
    policy_id, segment_id, context_id, action, weight, reward, propensity, target_probability,
    {% if settings.unit %}
    CASE WHEN unit IS NULL THEN hash(path, file_row) ELSE hash(unit) END AS unit,
    {% endif %}
    {{ "mu, version" if has_model else "0e0 AS mu, 0 AS version" }},
    {{ label("target_action") }} AS candidate,
    NULL::VARCHAR[] AS offered,
    hash(context_id, {{ "version, " if has_model }}target_action) AS situation
FROM ({{ judged_rows(layouts, scored=has_model) }})
WHERE fault = 0
