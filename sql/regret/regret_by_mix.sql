{% from "macros/regret.sql" import by_mix %}
-- One row per policy and context mix.
{{ by_mix("policy", settings.comparator) }}
