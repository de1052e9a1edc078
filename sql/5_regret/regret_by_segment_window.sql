-- @table main
{% from "macros/regret.sql" import by_window with context %}
-- One row per policy, segment and window.
{{ by_window("policy, segment") }}
