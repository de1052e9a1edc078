-- @table
-- One row per rule: its name, and the condition on the log's columns that defines it.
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
    context_id AS rule_id, context,
    {% for name in log.context %}
    {% set values = "context_" ~ loop.index0 %}
    {{ "|| ' AND ' ||" if not loop.first }} {{ spell_column(name) | literal }} || CASE len({{ values }})
        WHEN 1 THEN ' = ' || {{ values }}[1]
        ELSE ' IN (' || array_to_string({{ values }}, ', ') || ')'
    END
    {% else %}
    'true'
    {% endfor %}
    AS rule
FROM spellings
{% endif %}
