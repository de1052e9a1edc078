{% from "macros/groups.sql" import grouped with context %}
{% set by = grouping.by | join(", ") %}
-- One row per group, in order: its half-open span of windows, and whether hidden context distorts it.
SELECT
    {{ by }}, min(window_id) AS starts, max(window_id) + 1 AS ends, bool_or(distorts) AS distorted,
    min(version) AS first_version, max(version) AS last_version
FROM {{ grouped("strata", grouping, false) }}
JOIN {{ ref("hidden_context") }} USING (policy_id)
GROUP BY ALL
ORDER BY {{ by }}
