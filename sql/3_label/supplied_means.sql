-- @table
{% from "macros/labels.sql" import with_logged_actions with context %}
-- One row per version, context and action of the μ table. The gate reports any conflict.
SELECT version, context, action, min(mu) AS mu
FROM ({{ with_logged_actions(ref("oracle_entries")) }}) AS entries
JOIN {{ ref("supplied_versions") }} AS versions ON versions.valid_from IS NOT DISTINCT FROM entries.valid_from
WHERE context IS NOT NULL AND action IS NOT NULL
GROUP BY ALL
