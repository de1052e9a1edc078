{% from "macros/labels.sql" import label with context %}
{% from "macros/period.sql" import in_period %}
{% from "macros/rows.sql" import log_rows with context %}
{# From 0 to 1, by arithmetic that every engine does alike: a cubic, modulo a prime below 2^31. #}
{% macro scattered(first, second) -%}
    {% set prime = 2147483579 %}
    {% set x = "((" ~ first ~ " % " ~ prime ~ " + " ~ prime ~ " + " ~ second ~ " % " ~ prime ~ " * 1327217885) % " ~ prime ~ ")" %}
    ({{ x }} * {{ x }} % {{ prime }} * {{ x }} % {{ prime }} * 950706376 % {{ prime }}) / {{ prime }}e0
{%- endmacro %}
{% set drawn %}
    {% if runs is not defined %}
    tick >= {{ period.start }} AND tick < {{ period.end }} AND {{ in_period("tick", timeline) }}
    {% if share < 1 %}
    AND {{ scattered("tick", "file_row") }} <= {{ share | literal }}
    {% endif %}
    {% endif %}
{% endset %}
-- A share of the sound rounds that learning may see, drawn alike on every run.
SELECT
    {{ label("action_0") }} AS action, reward, weight, propensity, unit, tick,
    {% if settings.has_offers %}
    offered,
    {% endif %}
    {% for key in log.other_columns if key.startswith("feature_") %}
    {{ key }},
    {% endfor %}
FROM ({{ log_rows(layouts, joined, offered=true, only="WHERE " ~ drawn) }})
WHERE fault = 0 AND {{ label("action_0") }} IS NOT NULL
