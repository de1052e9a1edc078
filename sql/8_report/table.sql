FROM main.{{ name | identifier }}
