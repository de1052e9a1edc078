-- @table main
{% from "macros/regret.sql" import by_mix with context %}
-- One row per policy and context mix.
{{ by_mix("policy") }}
