-- What rounds are to be joined to. See scan/columns.py.
SELECT {{ columns | join(", ") }} FROM {{ ref(table) }}
