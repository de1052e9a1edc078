{% from "macros/ids.sql" import match_key %}
{% from "macros/labels.sql" import id_label, object_label %}
-- The key of each text in `spelled`, which holds ids or else actions.
SELECT {{ match_key("label", numbers) }}
FROM (SELECT place, {{ (object_label if of_actions else id_label)("text") }} AS label FROM spelled)
ORDER BY place
