-- @table lookup
-- One row per logged context and entry of the catalogue that holds there.
SELECT context_id, action, valid_from, valid_until
FROM {{ ref("context_ids") }} AS contexts, {{ ref("catalogue_entries") }} AS entry
WHERE true
    {% for position in catalogue_contexts %}
    AND coalesce(entry.parts[{{ position }}] = contexts.parts[{{ position }}], true)
    {% endfor %}
