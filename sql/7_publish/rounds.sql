{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/time.sql" import moment %}
-- One row per scored round.
SELECT
    policy,
    {{ moment("tick", log.clock) }} AS logged_at,
    window_id,
    {{ moment("window_start", log.clock) }} AS window_start,
    segment, context, action, reward, mu, mu_star, gap, file, file_row,
    {% for name in ("weight", "id", "unit", "trials") if settings[name] %}
    {{ "trials::BIGINT AS trials" if name == "trials" else name }},
    {% endfor %}
    {{ "slate, position::INTEGER AS position," if settings.slate }}
    {% for key, name in carried_columns.items() %}
    {{ key }} AS {{ name | identifier }},
    {% endfor %}
FROM ({{ judged_rows(layouts, nan_safe, scored=true) }})
WHERE fault = 0
