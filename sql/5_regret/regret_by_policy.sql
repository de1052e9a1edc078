-- @table main
{% from "macros/regret.sql" import summary with context %}
-- One row per policy.
{{ summary(false) }}
