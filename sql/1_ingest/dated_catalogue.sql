-- @table
{% from "macros/labels.sql" import object_label %}
{% from "macros/dates.sql" import stated_tick with context %}
-- One row per entry of the catalogue, sound or not. A blank context holds for every context.
SELECT
    file, file_row,
    list_transform(parts, lambda part: {{ object_label("part") }}) AS parts,
    {{ object_label("action") }} AS action,
    {% for name in ("valid_from", "valid_until") %}
    nullif(trim({{ name }}), '') AS {{ name }}_text,
    {{ stated_tick(name ~ "_text") }} AS {{ name }}_tick,
    {% endfor %}
FROM {{ ref("raw_catalogue") }}
