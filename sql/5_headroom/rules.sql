-- @table
{% from "macros/labels.sql" import joined %}
-- One row per rule: its name, and the condition on the log's columns that defines it. A rule serves
-- a whole slate, so it leaves out the position.
{% if settings.feature %}
FROM {{ ref("learned_rules") }}
{% else %}
WITH spellings AS (
    SELECT
        context_id, context,
        {% for key in log.keys.context %}
        list_sort(list(DISTINCT '''' || replace({{ key }}, '''', '''''') || '''')) AS {{ key }},
        {% endfor %}
    FROM {{ ref("pair_keys") }}
    WHERE context_id IS NOT NULL
    GROUP BY ALL
)
SELECT
    context_id AS rule_id,
    {% if log.position_part %}
    {% set others = "[part FOR part, place IN parts IF place <> " ~ log.position_part ~ "]" %}
    {{ joined(others) if log.context[1:] else "'all'" }} AS
    {% endif %}
    context,
    {% for place in range(log.context | length) if place + 1 != log.position_part %}
    {% set name, values = log.context[place], "context_" ~ place %}
    {{ "|| ' AND ' ||" if not loop.first }} {{ spell_column(name) | literal }} || CASE len({{ values }})
        WHEN 1 THEN ' = ' || {{ values }}[1]
        ELSE ' IN (' || array_to_string({{ values }}, ', ') || ')'
    END
    {% else %}
    'true'
    {% endfor %}
    AS rule
FROM spellings
{% if log.position_part %}
JOIN (SELECT DISTINCT context, parts FROM {{ ref("logged_pairs") }}) USING (context)
{% endif %}
{% endif %}
