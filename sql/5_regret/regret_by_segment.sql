-- @table main
{% from "macros/regret.sql" import summary with context %}
-- One row per policy and segment.
{{ summary(true) }}
