{% from "macros/regret.sql" import summary %}
-- One row per policy.
{{ summary(false, settings.comparator) }}
