{% from "macros/labels.sql" import object_label %}
-- Which of the `spellings` the catalogue offers in each of the `situations`: a time and a context.
SELECT DISTINCT situation, code
FROM (
    SELECT *{% for position in catalogue_contexts %}, {{ object_label("context_" ~ (position - 1)) }} AS part_{{ position }}{% endfor %}

    FROM situations
)
JOIN {{ ref("catalogue_entries") }} ON valid_from <= tick AND tick < valid_until
    {% for position in catalogue_contexts %}
    AND coalesce(parts[{{ position }}] = part_{{ position }}, parts[{{ position }}] IS NULL)
    {% endfor %}
JOIN (SELECT code, {{ object_label("spelling") }} AS action FROM spellings) USING (action)
