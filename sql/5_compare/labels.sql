SELECT {{ name }}_id AS id, {{ name }} AS label FROM {{ ref(table) }}
