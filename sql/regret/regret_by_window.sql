{% from "macros/regret.sql" import by_window %}
-- One row per policy and window.
{{ by_window("policy", settings.comparator) }}
