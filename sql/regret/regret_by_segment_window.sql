{% from "macros/regret.sql" import by_window %}
-- One row per policy, segment and window.
{{ by_window("policy, segment", settings.comparator) }}
