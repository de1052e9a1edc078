{% from "macros/regret.sql" import summary %}
-- One row per policy and segment.
{{ summary(true, settings.comparator) }}
