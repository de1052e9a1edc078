{% from "macros/regret.sql" import by_mix %}
-- One row per policy, segment and context mix.
{{ by_mix("policy, segment", settings.comparator) }}
