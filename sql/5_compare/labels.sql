{% for name, table in (("policy", "policies"), ("segment", "segments"), ("context", "context_ids")) %}
SELECT '{{ name }}_id' AS id_column, {{ name }}_id AS id, {{ name }} AS label FROM {{ ref(table) }}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
