{% from "macros/labels.sql" import label with context %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import log_rows with context %}
-- A share of the sound rounds that learning may see, drawn alike on every run.
SELECT
    {{ label("action_0") }} AS action, reward, weight, propensity, unit,
    {% if settings.has_offers %}
    offered,
    {% endif %}
    {% for key in log.other_columns if key.startswith("feature_") %}
    {{ key }},
    {% endfor %}
FROM ({{ log_rows(layouts, joined, offered=true) }})
WHERE fault = 0 AND {{ label("action_0") }} IS NOT NULL
{% if runs is not defined %}
    AND tick >= {{ period.start }} AND tick < {{ period.end }} AND {{ in_period("tick", timeline) }}
    AND hash(tick, file_row) / 2e0 ** 64 <= {{ share | literal }}
{% endif %}
