SELECT
    window_id, window_start,
    {% for name in ("level", "level_low", "level_high", "rhythm", "trend") %}
    NULL::DOUBLE AS {{ name }},
    {% endfor %}
    NULL::VARCHAR AS status
FROM work.windows
