-- @table main
{% from "macros/regret.sql" import by_mix with context %}
-- One row per policy, segment and context mix.
{{ by_mix("policy, segment") }}
